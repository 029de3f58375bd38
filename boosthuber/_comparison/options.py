"""What the user asks a comparison to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from boosthuber._boosters.registry import BOOSTERS, installed_boosters
from boosthuber._comparison.corruptions import KINDS
from boosthuber._tables.datasets import DEFAULT_MAX_ROWS, FEWEST_ROWS
from boosthuber._utilities.messages import InputError
from boosthuber.objectives import OBJECTIVES

AS_IT_IS = "none"
GOALS = ("typical", "mean")
MOST_REPEATS = 100


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"seed must not be negative, got {seed}")


def check_jobs(jobs: int) -> None:
    if jobs == 0:
        raise InputError("jobs must be how many cores to use, or -1 for all; got 0")


@dataclass(frozen=True)
class Options:
    boosters: Sequence[str]
    objectives: Sequence[str] = ("auto", "huber")
    corruptions: Sequence[str] = ("noise", "shift", "slips", "mixed")
    shares: Sequence[float] = (0.1,)
    repeats: int = 3
    seed: int = 0
    goal: str | float = "typical"
    max_rows: int | None = DEFAULT_MAX_ROWS
    jobs: int = -1

    def __post_init__(self) -> None:
        choices = {
            "boosters": BOOSTERS,
            "objectives": OBJECTIVES,
            "corruptions": (*KINDS, AS_IT_IS),
        }
        for name, allowed in choices.items():
            given = getattr(self, name)
            given = [given] if isinstance(given, str) else list(dict.fromkeys(given))
            if any(value not in allowed for value in given) or not (given or name == "corruptions"):
                raise InputError(f"{name} must be among {', '.join(allowed)}; got {given}")
            object.__setattr__(self, name, given)
        if absent := set(self.boosters) - set(installed_boosters()):
            raise InputError(f"{absent.pop()} is not installed")
        if not all(0 <= share < 0.5 for share in self.shares):
            raise InputError(f"shares must be fractions from 0 to below 0.5, got {self.shares}")
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"repeats must be from 1 to {MOST_REPEATS}, got {self.repeats}")
        if isinstance(self.goal, Real) and 0 < self.goal < 1:
            object.__setattr__(self, "goal", float(self.goal))
        elif self.goal not in GOALS:
            raise InputError(
                f"goal must be {', '.join(GOALS)} or a quantile between 0 and 1, such as 0.9; "
                f"got {self.goal!r}"
            )
        if self.max_rows is not None and self.max_rows < FEWEST_ROWS:
            raise InputError(f"max_rows must be at least {FEWEST_ROWS}, got {self.max_rows}")
        check_jobs(self.jobs)
        check_seed(self.seed)
