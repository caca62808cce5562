"""DPO and a reward model beside TRL's: python benchmarks/preferences.py [PAIRS_FILE] (after `pip install trl`)

Both get the same base model, pairs, LoRA, batch, rate, schedule and precision, and one pass over the data. The time
runs from loading the model to the score on the held-out pairs. Surefoot's also holds its validations and checkpoints.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import trl
from datasets import Dataset
from peft import LoraConfig

from surefoot.core import CallContext
from surefoot.training import TrainSpec, train
from surefoot.training.hardware import cpu_precision
from surefoot.training.material import Material, gather

# The trainer, its settings, its head, and its name for the share of pairs in which the chosen reply scores more.
PEERS = {
    "dpo": (trl.DPOTrainer, trl.DPOConfig, "CAUSAL_LM", "eval_rewards/accuracies"),
    "reward-model": (trl.RewardTrainer, trl.RewardConfig, "SEQ_CLS", "eval_accuracy"),
}


def as_dataset(pairs: list[tuple[str, ...]]) -> Dataset:
    roles = {"prompt": "user", "chosen": "assistant", "rejected": "assistant"}
    return Dataset.from_list(
        [
            {
                column: [{"role": role, "content": text}]
                for (column, role), text in zip(roles.items(), pair, strict=True)
            }
            for pair in pairs
        ]
    )


def theirs(material: Material, folder: str) -> float:
    recipe = material.recipe
    trainer_class, config_class, head, metric = PEERS[recipe.task]
    precision = cpu_precision(recipe)
    config = config_class(
        folder,
        use_cpu=True,
        bf16=precision == "bfloat16",
        model_init_kwargs={"dtype": precision},
        gradient_checkpointing=False,
        max_steps=recipe.steps,
        per_device_train_batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        warmup_steps=recipe.warmup_steps,
        weight_decay=recipe.weight_decay,
        seed=recipe.seed,
        save_strategy="no",
        disable_tqdm=True,
    )
    rank = recipe.lora_rank
    trainer: Any = trainer_class(
        recipe.base_source,
        args=config,
        train_dataset=as_dataset(material.pairs),
        eval_dataset=as_dataset(material.held_out_pairs),
        peft_config=LoraConfig(task_type=head, r=rank, lora_alpha=rank, target_modules="all-linear"),
    )
    trainer.train()
    return trainer.evaluate()[metric]


def ours(material: Material, folder: str) -> float:
    return train(material.recipe, Path(folder)).metrics["accuracy"]


def main() -> None:
    for task in PEERS:
        material = gather(TrainSpec.checked(task=task, seed=1, data=sys.argv[1:]), CallContext())
        for name, run in {"TRL": theirs, "Surefoot": ours}.items():
            with tempfile.TemporaryDirectory() as folder:
                started = time.monotonic()
                accuracy = run(material, folder)
            print(f"{task}, {name}: {accuracy:.1%} of the held-out pairs, {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
