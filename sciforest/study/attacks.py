"""The unified attack model, which gives the data sets' labels common names and categories."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Attack:
    """One label of one data set.

    Attributes
    ----------
    dataset, label : str
        As the readers give them, such as "NSL-KDD" and "smurf".
    name, category : str
        The attack and its category in the model, such as "DoS" and "Communication - Active".
    in_paper : bool
        Whether the subsets of Falcão et al. include rows with this label.
    """

    dataset: str
    label: str
    name: str
    category: str
    in_paper: bool


@cache
def attack_model() -> tuple[Attack, ...]:
    """Return Table 2 of Falcão et al., with an entry for every label of every data set."""
    model = tomllib.loads((files(__package__) / "attacks.toml").read_text(encoding="utf-8"))
    return tuple(
        Attack(dataset, label, name, facts["category"], in_paper=group == "labels")
        for name, facts in model.items()
        for group in ("labels", "later")
        for source, labels in facts.get(group, {}).items()
        for dataset in (("KDD Cup 99", "NSL-KDD") if source == "KDD" else (source,))
        for label in labels
    )
