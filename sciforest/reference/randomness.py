"""Every random choice, spelled out so that any language can repeat it."""

from collections.abc import Iterator

WORD = 2**64
STEP = 0x9E3779B97F4A7C15


class RandomStream:
    """SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators")."""

    def __init__(self, state: int) -> None:
        self.state = state % WORD

    def word(self) -> int:
        """64 random bits."""
        z = self.state = (self.state + STEP) % WORD
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % WORD
        z = (z ^ z >> 27) * 0x94D049BB133111EB % WORD
        return z ^ z >> 31

    def uniform(self) -> float:
        """A number in [0, 1)."""
        return (self.word() >> 11) / 2**53

    def below(self, n: int) -> int:
        """An integer in [0, n)."""
        return self.word() % n

    def shuffled(self, n: int) -> Iterator[int]:
        """0, ..., n - 1 in random order: a Fisher-Yates shuffle that draws only when asked."""
        moved: dict[int, int] = {}
        for i in range(n):
            j = i + self.below(n - i)
            yield moved.get(j, j)
            moved[j] = moved.get(i, i)


def tree_stream(seed: int, index: int) -> RandomStream:
    """A tree's own stream, started from word number `index` of the forest's."""
    return RandomStream(RandomStream(seed + index * STEP).word())
