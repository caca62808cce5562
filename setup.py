"""Builds the C kernel. Everything else is in pyproject.toml."""

from pathlib import Path

from setuptools import Extension, setup

KERNEL = Path("models/kernel/c")

setup(
    ext_modules=[
        Extension(
            "surefoot.models.kernel._compiled",
            sources=sorted(map(str, KERNEL.glob("*.c"))),
            depends=sorted(map(str, KERNEL.glob("*.h"))),
            # Fusing multiplications and additions at the compiler's whim would make a result depend on its batch.
            extra_compile_args=[
                "-O3",
                "-g0",
                "-fwrapv",
                "-ffp-contract=off",
                "-fno-math-errno",
                "-fvisibility=hidden",
            ],
            libraries=["m", "pthread"],
            py_limited_api=True,
            optional=True,  # without a compiler, the model runs on torch's operators
        )
    ]
)
