// Names, places, times and numbers, as a person reads them.

export const fileName = (path) => path.split("/").pop() || path;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function locator(place) {
  const position =
    place.page ? `page ${place.page}`
    : place.slide ? `slide ${place.slide}`
    : place.cell ? `cell ${place.cell}`
    : place.timestamp ? `at ${place.timestamp}`
    : place.heading ? place.heading.split(" > ").pop()
    : `line ${place.start_line}`;
  return position + (place.ocr ? " (OCR)" : "");
}

/** The shortest end of the path that no other note shares. */
export function shortName(path, notes) {
  const parts = path.split("/");
  const others = notes.folders.flatMap((folder) => folder.notes).filter((other) => other !== path);
  for (let count = 1; count < parts.length; count++) {
    const end = parts.slice(-count).join("/");
    if (!others.some((other) => other.endsWith(`/${end}`))) return end;
  }
  return path;
}

export function period(time) {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - new Date(time)) / 864e5);
  if (days < 7) return days <= 0 ? "Today" : days === 1 ? "Yesterday" : "This week";
  return new Date(time).toLocaleDateString("en", { month: "long", year: "numeric" });
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export function figure(value) {
  if (typeof value !== "number") return Array.isArray(value) ? value.join(", ") : String(value ?? "–");
  return Math.abs(value) >= 1000 ? Math.round(value).toLocaleString("en") : String(Number(value.toPrecision(4)));
}

export function duration(seconds) {
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
