import numpy as np

from sciforest import plot
from sciforest.series import Monitor

steps = np.arange(14 * 144)
day, hour = np.divmod(steps // 6, 24)
is_busy = (hour == 2) | ((day == 11) & (hour == 15))
frame = {
    "time": np.datetime64("2024-03-04T00:00") + steps * np.timedelta64(10, "m"),
    "cpu": np.where(is_busy, 90, 30) + np.random.default_rng(0).normal(size=len(steps)),
}
ax = plot.series(frame, Monitor("time").process(frame), "time", "cpu")
ax.set_ylim(0, 140)  # the band of the first days is far wider than the data
ax.figure.set_size_inches(8, 3)
