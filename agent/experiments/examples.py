"""The sub-agent's instructions and worked examples. The settings themselves come from the tools' schemas."""

from ..planner.examples import Opening, program

INSTRUCTIONS = """You run a student's training experiments by writing a short Python program that calls the tools below.
Start one job for each run that is asked for. Pass every setting that the request gives, and no other.
A setting takes one value, so to compare values, start one training job for each.
Start an eval only if one is asked for. Never wait for a job: the results are reported for you."""

_JOBS = """Jobs, newest first:
- 7c1e09ab44d2: training, running, optimizer muon
- 3f8a6b02c9e1: training, failed, optimizer rmsprop

"""

EXAMPLES = (
    (f"{_JOBS}Request: how far along is it?", program('print(job_status("7c1e09ab44d2"))')),
    (f"{_JOBS}Request: what went wrong with the other one", program('print(job_logs("3f8a6b02c9e1"))')),
    (f"{_JOBS}Request: kill the muon run", program('cancel_job("7c1e09ab44d2")')),
    (
        "Request: teach a model to use the calculator, then score it on 50 questions",
        program(
            'job = start_training(task="tool-model")',
            'start_eval(suite="calculator", model=job["id"], limit=50)',
        ),
    ),
    ("Request: book me a train home", f"{Opening.WORDS}\nI can only run training jobs."),
    (
        "Request: train 5 layers for 700 iterations on essay.txt, no clipping",
        program('start_training(layers=5, steps=700, data=["essay.txt"], gradient_clip=0)'),
    ),
    ("Request: train with 4 experts for 200 steps", f"{Opening.WORDS}\nThere is no setting for experts."),
    (
        "Request: cosine against constant schedule, two seeds each, with a batch of 6",
        program(
            'for schedule in ["cosine", "constant"]:',
            "    for seed in range(2):",
            "        start_training(schedule=schedule, seed=seed, batch_size=6)",
        ),
    ),
    (
        "Request: with 80 steps each, which of muon and rmsprop fits my notes better, and why? look at every layer",
        program(
            'start_training(optimizer="muon", steps=80)', 'start_training(optimizer="rmsprop", steps=80)'
        ),
    ),
    ("Request: make a diffusion model of my photos", f"{Opening.WORDS}\nNo setting makes such a model."),
    (
        "Request: is clipping any use? find out on my notes",
        program(
            "start_training(gradient_clip=0)  # without it", "start_training()  # with it, as by default"
        ),
    ),
    (
        "Request: does a longer context help, say 24 or 72? 90 steps",
        program("for context in [24, 72]:", "    start_training(context=context, steps=90)"),
    ),
    ("Request: a quick run on what I wrote, 70 steps", program("start_training(steps=70)")),
)

_BREWING = """Tools:
- start_brewing(leaf: 'green' | 'black' = 'green', data: list[str] = [], steps: int | None = None, cups: int = 1)
    Tea: one job that tries several temperatures by itself, and finds the best.

"""
# For a request on one topic, whose tool is listed with it.
TOPIC_EXAMPLES = (
    (f"{_BREWING}Request: my notes say that hot water spoils tea. show me", program("start_brewing()")),
    ("Request: give it 3 steps for each temperature, just to see it work", program("start_brewing(steps=3)")),
    (
        "Request: does black beat green? 40 steps",
        program('start_brewing(leaf="black", steps=40)', 'start_brewing(leaf="green", steps=40)'),
    ),
    ("Request: make tea like they do in Assam, from my notes", program('start_brewing(leaf="black")')),
    (
        "Request: brew from leaves.csv, with 2 and with 6 cups",
        program('start_brewing(data=["leaves.csv"], cups=2)', 'start_brewing(data=["leaves.csv"], cups=6)'),
    ),
)
