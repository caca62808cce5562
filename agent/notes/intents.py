"""The kinds of request, and the example messages that a classifier learns them from."""

from enum import StrEnum


class Route(StrEnum):
    """Each value is the sentence by which the language model picks it."""

    NOTES = "I will look that up in your notes."
    CALCULATE = "I will use the calculator."
    CODE = "I will run Python."
    SUMMARY = "I will summarise it."
    QUIZ = "I will quiz you."
    CHAT = "I will just chat."
    GENERAL = "I will answer without your notes."
    REVEAL = "I will check your quiz answers."


# Every topic is put in every kind of request, so that the classifier learns the kind and not the topic.
_TOPICS = [
    "photosynthesis",
    "the Treaty of Versailles",
    "hash tables",
    "neural networks",
    "inflation",
    "week 4",
]
_PHRASINGS = {
    Route.NOTES: """what is {}|why does {} matter|how does {} work?|who came up with {}|when did she cover {}
        |what's the formula for {}?|how many kinds of {} are there|what number do my notes give for {}
        |which chapter has {}|what did the lecturer say about {}|whats the downside of {}|is {} on the test?
        |explain {}|how is {} calculated|what does the code for {} return|what was the result with 200 runs of {}
        |where can I find the slides on {}|difference between {} and the older approach|what example was used for {}""",
    Route.CALCULATE: """double the number given for {}|half of the figure for {} in the reading
        |if {} went up by 15, what would it be|add up the two totals for {}|multiply the size of {} by 40
        |how many more were there for {} than for the other one|how many times bigger is {} than the first
        |I spend 25 minutes on {} for 18 days, how many hours is that|36 of 90 questions were on {}, what percent?
        |using the rate given for {}, how much is that after 6 years""",
    Route.CODE: """write python code that simulates {}|run a script to model {}|plot a graph of {}
        |use numpy to compute {}|can you code up {} and run it|in python, count the words in '{}'""",
    Route.SUMMARY: """summarise {}|give me an overview of {}|tl;dr {}|what are the main points of {}?
        |recap my notes on {}|can you summarize the lecture about {}""",
    Route.QUIZ: """quiz me on {}|test my knowledge of {}|ask me some questions about {}|make flashcards for {}
        |give me practice questions on {}""",
    Route.CHAT: """thanks, {} makes sense now|ugh, {} is so boring|hi! I'm revising {} today""",
    Route.GENERAL: """from your general knowledge, what is {}?|ignore my notes and explain {}
        |without using the notes, tell me about {}|what do you know yourself about {}, outside my notes""",
}
_WHOLE_MESSAGES = {
    Route.NOTES: """when is the essay due|who teaches the seminar|what room is the lab in|do we get marks for attending
        |how do I contact the tutor|what should I buy for this module|who wrote it|what is it good for?""",
    Route.CALCULATE: """848 / 16 + 5|whats 19 times 46|7^6|22% of 910|(14 + 9) * 3|log base 2 of 4096|sqrt 5776
        |what's 10 factorial|mean of 4, 9, 16 and 3|convert 5400 seconds to hours|divide 480 by 3
        |Tickets are 14 euros each. What do 9 cost with 10% off?
        |a tank has 360 litres and loses 12 a day, days left?""",
    Route.CODE: """use python to find the gcd of 462 and 1071|run code to list the first 20 triangular numbers
        |numpy: eigenvalues of [[2,1],[1,2]]|draw a histogram of 500 dice rolls|execute print(3 * 7)
        |with a program, work out 25 factorial|change the code to use 100 points""",
    Route.SUMMARY: "summarise my notes|sum up chapter 2|what is this document about|the gist of lecture 5",
    Route.QUIZ: "quiz me|test me|another round of questions please",
    Route.CHAT: """hi|hello there|hey, how are you?|good morning|thanks|thank you so much!|cheers|ok|cool, got it|bye
        |see you tomorrow|who are you?|what can you do?|you're great|haha nice|that's not right|I'm tired|never mind""",
    Route.GENERAL: "just answer from what you know|use general knowledge|answer anyway, even if it's not in my notes",
}


def route_examples() -> list[tuple[str, Route]]:
    on_topics = [
        (phrasing.strip().format(topic), route)
        for route, phrasings in _PHRASINGS.items()
        for number, phrasing in enumerate(phrasings.split("|"))
        for topic in _TOPICS[number % 2 :: 2]
    ]
    whole = [(text.strip(), route) for route, texts in _WHOLE_MESSAGES.items() for text in texts.split("|")]
    return on_topics + whole
