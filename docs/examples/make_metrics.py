import numpy as np

rng = np.random.default_rng(0)
print("time,host,cpu")
for step in range(14 * 144):
    time = np.datetime64("2024-03-04T00:00") + np.timedelta64(10 * step, "m")
    day, hour = divmod(step // 6, 24)
    for host, idle in ("web-1", 10), ("web-2", 30):
        is_busy = hour == 2 or (host, day, hour) == ("web-2", 11, 15)
        print(f"{time},{host},{(90 if is_busy else idle) + rng.normal():.1f}")
