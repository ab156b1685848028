# What each column of a series was expected to hold, from its past alone. docs/math/series.md
# explains the steps. The layout of Clock, Track, Store and Slot is part of the file format.

from libc.math cimport INFINITY, NAN, copysign, fabs, floor, isnan, round, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

cdef enum:
    LOOK = 12  # rows that show the step
    PEAK_ROWS = 8
    PEAKS = 256
    FEWEST_PEAKS = 6
    SHAPES = 128
    TRAITS = 5
    FORECASTS = 5
    DAYS = 14
    SLOTS_A_DAY = 144
    LONGEST_EXCURSION = 128  # rows
    RING = 2304  # slots; 16 days at the finest

cdef enum:
    FORECAST, SHAPE, HOUR, LEVEL, VIEWS

cdef double BACK_HOME = 0.7  # the highest level of a value that has returned from an excursion
cdef double[VIEWS] FACTORS = [2.1, 1.7, 1.7, 1.7]
cdef double[VIEWS] HABITS = [0.15, 0.3, 0.3, 0.3]

cdef struct Clock:
    double n, per_day, slot, latest_slot, first_slot, time, step, steps
    double[LOOK] first_steps

cdef struct Track:
    double n, n_looked, rises, falls, is_counter, origin, grain, home, away, was_wild, lingering
    double fast, medium, slow, slowest, hour, unrest, slow_unrest, spread, level, trend
    double[2] offsets, last, last_time
    double[FORECASTS] errors
    double[VIEWS] peak, typical, high, record, bar

cdef struct Store:
    float[TRAITS][SHAPES] shapes
    float[SHAPES] met
    float[VIEWS][PEAKS] peaks, ranked

cdef struct Slot:
    float low, high, hour

cdef struct Verdict:
    double level, expected, margin

CONTEXT_SIZES = sizeof(Clock) // 8, sizeof(Track) // 8, sizeof(Store) // 4
MOST_SLOTS, MOST_SLOTS_A_DAY = RING, SLOTS_A_DAY


cdef inline double within(double x, double low, double high) noexcept nogil:
    return low if x < low else high if x > high else x


cdef inline double middle(double* values, int n) noexcept nogil:
    cdef int i, k
    for i in range(1, n):
        for k in range(i, 0, -1):
            values[k - 1], values[k] = min(values[k - 1], values[k]), max(values[k - 1], values[k])
    return (values[(n - 1) // 2] + values[n // 2]) / 2 if n else NAN


cdef void tick(Clock* c, double time) noexcept nogil:
    """A row without a time comes one step after the last."""
    cdef double week, slot
    time = c.time + c.step if isnan(time) else time
    if 0 < c.n <= LOOK:
        c.first_steps[<int>c.n - 1] = time - c.time
    if c.n == LOOK:
        c.step = max(middle(c.first_steps, LOOK), 1e-6)
        c.per_day = min(round(86400 / c.step), SLOTS_A_DAY)
    c.steps = min((time - c.time) / c.step, 100) if c.step and time > c.time else 1
    if c.per_day:
        slot, week = floor((time + c.step / 4) * c.per_day / 86400), 7 * c.per_day
        if c.n == LOOK:
            c.first_slot = slot
        # Whole weeks are cut from a jump either way, so that the past stays in use.
        if not max(c.latest_slot - c.per_day, 0) <= slot - c.first_slot <= c.latest_slot + week:
            c.first_slot += week * floor((slot - c.first_slot - c.latest_slot) / week)
        c.slot = within(slot - c.first_slot, 0, c.latest_slot + week)
    c.n, c.time = c.n + 1, time


cdef inline Slot* earlier(Slot* slots, Clock* c, int back) noexcept nogil:
    cdef int64_t at = <int64_t>c.slot - back
    if at < 0 or c.latest_slot - at >= RING or isnan(slots[at % RING].low):
        return NULL
    return slots + at % RING


cdef double same_time(Slot* slots, Clock* c, int days, int most, double x) noexcept nogil:
    """The value nearest to x within what this time of the day, or week, usually spans."""
    cdef double[5] lows, highs
    cdef int k, n = 0
    cdef Slot* slot
    for k in range(1, most + 1 if c.per_day else 0):
        slot = earlier(slots, c, k * days * <int>c.per_day)
        if slot:
            lows[n], highs[n], n = slot.low, slot.high, n + 1
    return within(x, middle(lows, n), middle(highs, n)) if n else NAN


cdef double closest_day(Slot* slots, Clock* c, double hour) noexcept nogil:
    cdef double best = INFINITY, near, now, before
    cdef int k, n = 0
    cdef Slot* slot
    for k in range(1, DAYS + 1 if c.per_day else 0):
        slot = earlier(slots, c, k * <int>c.per_day)
        if slot:
            now = slot.hour
            slot = earlier(slots, c, k * <int>c.per_day + 1) if c.step < 450 else NULL
            before = slot.hour if slot else now  # a slot of several rows spans both
            near, n = within(hour, min(now, before), max(now, before)), n + 1
            best = near if fabs(near - hour) < fabs(best - hour) else best
    return best if n > 1 else NAN


cdef double nearest_shape(Track* t, Store* s, double x) noexcept nogil:
    """A shape that is new takes the place of the one that has gone unmet longest."""
    cdef float[TRAITS] now = [0.7 * x, t.fast, t.slow, t.unrest, t.slow_unrest]
    cdef float[SHAPES] squares
    cdef float gap, total
    cdef int32_t i, k, oldest = 0, least = 0x7FFFFFFF
    for i in range(SHAPES):
        total = 0
        for k in range(TRAITS):
            gap = s.shapes[k][i] - now[k]
            total += gap * gap
        squares[i] = total
    for i in range(SHAPES):  # as integers, with the place in the last bits, so that it vectorises
        memcpy(&k, &squares[i], 4)
        least = min(least, k & -SHAPES | i)
    cdef double distance = sqrt(squares[least & SHAPES - 1])
    s.met[least & SHAPES - 1] = t.n
    if distance > 0.8 * t.typical[SHAPE]:
        for i in range(SHAPES):
            oldest = i if s.met[i] < s.met[oldest] else oldest
        s.met[oldest] = t.n
        for k in range(TRAITS):
            s.shapes[k][oldest] = now[k]
    return distance


cdef void set_bar(Track* t, Store* s, int view) noexcept nogil:
    """From the highest distance in each of the latest runs of rows; -1 stands for none."""
    cdef int64_t count = <int64_t>t.n // PEAK_ROWS
    cdef int n = min(count, PEAKS), at = 0 if count > PEAKS else n - 1
    cdef float* ranked = s.ranked[view]
    cdef float* oldest = &s.peaks[view][(count - 1) % PEAKS]
    cdef float peak = t.peak[view] or -1
    while at < n - 1 and ranked[at] < oldest[0]:
        at += 1
    while at and ranked[at - 1] > peak:
        ranked[at], at = ranked[at - 1], at - 1
    while at < n - 1 and ranked[at + 1] < peak:
        ranked[at], at = ranked[at + 1], at + 1
    ranked[at] = oldest[0] = peak
    # One glitch is no habit, so the record rises in steps.
    cdef double step = 3 * max(t.record[view], t.high[view], t.spread * (t.high[view] > 0))
    t.peak[view], t.record[view] = 0, max(0.999 * t.record[view], min(peak, step))
    while n and ranked[0] < 0:
        ranked, n = ranked + 1, n - 1
    if n < FEWEST_PEAKS:
        return
    cdef bint is_calm = peak <= t.high[view]
    t.typical[view], t.high[view] = ranked[n // 2], ranked[n * 19 // 20] * (1 + 16.0 / n)
    # No bar is finer than the column's own resolution, or than rounding.
    cdef double spread = t.spread
    for at in range(FORECASTS if view == FORECAST else 0):
        spread = min(spread, t.errors[at])
    cdef double least = max(0.3 * spread, 0.5 * t.grain) + 1e-6 * fabs(t.slowest)
    least += 1e-15 * fabs(t.origin) + 1e-30
    cdef double high = t.high[view] + least, record = max(t.record[view] + least, high)
    if is_calm:  # an excursion does not raise its own bar
        t.bar[view] = FACTORS[view] * high * (record / high) ** HABITS[view]
    else:
        t.bar[view] = max(t.bar[view], FACTORS[view] * high)


cdef inline void weigh(
    Track* t, int view, double distance, double counted, Verdict* v
) noexcept nogil:
    if not isnan(distance):
        t.peak[view] = max(t.peak[view], distance + 1e-35)
        if t.bar[view] and counted > v.level * t.bar[view]:
            v.level = counted / t.bar[view]


cdef inline void weigh_mean(
    Track* t, int view, double mean, double expected, double x, bint counts, Verdict* v
) noexcept nogil:
    """A mean lags, so it counts only as far as the value itself is still off on that side."""
    cdef double off = mean - expected, before = v.level
    weigh(t, view, fabs(off), counts * within((x - expected) * copysign(1, off), 0, fabs(off)), v)
    if v.level > max(before, 0.5) and fabs(x - v.expected) < v.margin:
        v.expected, v.margin = expected, t.bar[view]


cdef void judge(Track* t, Store* s, Slot* slots, Clock* c, double x, Verdict* v) noexcept nogil:
    cdef int k, best = 0
    if not t.n:
        t.origin = x
    x, t.n = within(x - t.origin, -1e17, 1e17), t.n + 1
    cdef double[2] periods = [
        same_time(slots, c, 1, 5, x - t.offsets[0]), same_time(slots, c, 7, 3, x - t.offsets[1])
    ]
    cdef double[FORECASTS] forecasts = [
        t.medium,
        t.fast,
        t.level + t.trend * c.steps,
        periods[0] + t.offsets[0],
        periods[1] + t.offsets[1],
    ]
    for k in range(FORECASTS):
        best = k if not isnan(forecasts[k]) and t.errors[k] < t.errors[best] else best
    cdef double forecast = forecasts[best], rate = 1 / min(t.n, 512), error
    cdef double miss = fabs(x - forecast), margin = t.bar[FORECAST] or INFINITY
    # One wild value is not learned, or the ordinary ones after it would look wrong.
    cdef bint is_wild = miss > (t.bar[FORECAST] or 50 * t.errors[best] or INFINITY)
    cdef double calm = forecast if is_wild and not t.was_wild else x
    t.was_wild, t.away = is_wild, max(t.away - 1, 0)
    if t.was_wild and not t.away:
        t.home, t.away = forecast, LONGEST_EXCURSION

    for k in range(FORECASTS):
        error = miss if isnan(forecasts[k]) else fabs(x - forecasts[k])
        t.errors[k] += rate * (error - t.errors[k])
    for k in range(2):
        t.offsets[k] += 0 if isnan(periods[k]) else (calm - forecasts[3 + k]) / 10
    t.level = forecasts[2] + 0.6 * (calm - forecasts[2])
    t.trend += 0.05 * (calm - forecasts[2]) / max(c.steps, 1)
    t.unrest += (fabs(calm - t.fast) - t.unrest) / 16
    t.slow_unrest += (fabs(calm - t.fast) - t.slow_unrest) / 64
    t.fast += (calm - t.fast) / 3
    t.medium += (calm - t.medium) / min(t.n, 16)
    t.slow += (calm - t.slow) / min(t.n, 64)
    t.slowest += (calm - t.slowest) * rate
    t.hour += (calm - t.hour) * within(c.step / 2400, 1.0 / 64, 1)
    t.spread += (fabs(calm - t.slow) - t.spread) / min(t.n, 2048)

    cdef double novelty = nearest_shape(t, s, x), day = closest_day(slots, c, t.hour)
    cdef bint is_far = fabs(t.medium - t.slowest) > 0.75 * t.bar[LEVEL]
    v.level, v.expected, v.margin = 0, forecast, margin
    weigh(t, FORECAST, miss, miss, v)
    weigh(t, SHAPE, novelty, novelty, v)
    weigh_mean(t, HOUR, t.hour, day, x, True, v)
    weigh_mean(t, LEVEL, t.medium, t.slowest, x, isnan(day) and is_far, v)
    if best > 2 and 2 * miss < margin < fabs(x - t.slow):  # a peak that was due, like a daily job
        v.level = miss / margin / 2
    elif t.away and v.level > BACK_HOME and fabs(x - t.home) < margin / 2:
        v.level, v.expected = BACK_HOME, t.home
    elif t.away > LONGEST_EXCURSION - 24 and v.level > 1 and fabs(x - t.home) > margin:
        v.expected = t.home  # the forecasts have begun to follow the excursion
    # Trouble comes in runs, so a row just after an odd one ranks higher, though below an alarm.
    t.lingering = max(0.85 * t.lingering, min(v.level, BACK_HOME))
    v.level = max(v.level, t.lingering)
    v.level, v.expected = v.level if margin < INFINITY else NAN, v.expected + t.origin
    for k in range(0 if <int64_t>t.n % PEAK_ROWS else VIEWS):
        set_bar(t, s, k)
    cdef Slot* slot = slots + <int64_t>c.slot % RING
    if isnan(slot.low):
        slot.low = slot.high = x
    slot.low, slot.high, slot.hour = min(slot.low, x), max(slot.high, x), t.hour


cdef void follow(
    Track* t, Store* s, Slot* slots, Py_ssize_t n_slots, Clock* c, double x, Verdict* v
) noexcept nogil:
    """A counter is judged by its rate. A column starts afresh when it changes its kind."""
    cdef double[2] spans = [1, 1]
    cdef Py_ssize_t k
    for k in range(2 if c.step else 0):
        spans[k] = (c.time - t.last_time[k]) / c.step if c.time > t.last_time[k] else 1
    # After a wild count, the one before it may be the better to count from.
    k = t.is_counter * t.was_wild > 0 and (
        fabs((x - t.last[1]) / spans[1] - t.origin - t.home) < t.bar[FORECAST] / 2
    )
    cdef double last = t.last[k], change = x - last if t.n_looked else 0, steps = spans[k]
    cdef bint is_reset = t.is_counter and 0 <= x < last / 8
    t.last[1], t.last_time[1] = t.last[0], t.last_time[0]
    t.last[0], t.last_time[0], t.n_looked = x, c.time, t.n_looked + 1
    t.rises, t.falls = t.rises + (change > 0), t.falls + (change < 0 and not is_reset)
    cdef bint counts = not t.falls and t.rises > LOOK // 2
    if t.falls > 2 + t.rises / 20 if t.is_counter else counts:
        memset(t, 0, sizeof(Track))
        memset(s, 0, sizeof(Store))
        t.last[0], t.last_time[0], t.n_looked = x, c.time, LOOK
        t.is_counter, t.falls = counts, not counts
        for k in range(n_slots):
            slots[k].low = NAN
    elif t.n_looked <= LOOK or not c.step:
        pass
    elif not t.is_counter:
        judge(t, s, slots, c, x, v)
    elif not is_reset:
        judge(t, s, slots, c, change / steps, v)
        v.expected, v.margin = last + v.expected * steps, v.margin * steps
    if change and (not t.grain or fabs(change) < t.grain):
        t.grain = fabs(change)


def advance_context(
    const double[::1] times,
    const int64_t[::1] series,
    const double[:, ::1] X,
    double[:, ::1] clocks,
    double[:, :, ::1] tracks,
    float[:, :, ::1] stores,
    float[:, :, :, ::1] slots,
    double[:, :, ::1] verdicts,
    Py_ssize_t start,
):
    """Judge rows and learn from them. Stops early, before a row that needs more slots."""
    cdef Py_ssize_t i, j, at, n_slots = slots.shape[2]
    cdef int64_t k
    cdef Clock before
    cdef Clock* c
    with nogil:
        for i in range(start, times.shape[0]):
            at = series[i]
            if at < 0:
                continue
            c = <Clock*>&clocks[at, 0]
            before = c[0]
            tick(c, times[i])
            if n_slots <= min(c.slot, RING - 1):
                c[0] = before
                with gil:
                    return i
            for k in range(<int64_t>c.latest_slot + 1, <int64_t>c.slot + 1):
                for j in range(X.shape[1]):
                    slots[at, j, k % RING, 0] = NAN
            c.latest_slot = max(c.latest_slot, c.slot)
            for j in range(X.shape[1]):
                if not isnan(X[i, j]):
                    follow(
                        <Track*>&tracks[at, j, 0],
                        <Store*>&stores[at, j, 0],
                        <Slot*>&slots[at, j, 0, 0],
                        n_slots,
                        c,
                        within(X[i, j], -1e150, 1e150),
                        <Verdict*>&verdicts[i, j, 0],
                    )
    return times.shape[0]
