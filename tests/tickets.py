"""A small corpus of support tickets that a tiny network learns in seconds."""

import random

import pandas as pd

TINY = {"dim": 24, "filters": 20, "epochs": 6, "folds": 3, "learning_rate": 0.01}
NAME, NUMBER = "Quillfeather", "MRN48151623"  # to plant, and then search for
TOPICS = {
    "refund": ("billing", "refund reimburse repay"),
    "invoice": ("billing", "invoice receipt statement"),
    "crash": ("technical", "crash freezes segfault"),
    "login": ("technical", "login password locked"),
    "late": ("shipping", "late delayed overdue"),
    "broken": ("shipping", "broken dented cracked"),
}
FILLER = [
    f"{a}{b}" for a in ("ba", "ko", "mi", "su", "te", "lo") for b in ("n", "ra", "lt", "x", "po")
]


def tickets(count, seed):
    """`topic` determines `team`; only billing has a `plan`; one in eight names only its team."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        topic = rng.choice(list(TOPICS))
        team, cues = TOPICS[topic]
        plan = rng.choice(["monthly", "yearly"]) if team == "billing" else None
        vague = rng.random() < 1 / 8
        words = [*rng.choices(FILLER, k=rng.randint(6, 14)), team, *filter(None, [plan])]
        words += [] if vague else rng.sample(cues.split(), 2)
        rng.shuffle(words)
        rows.append(
            (
                f"{seed}{number:05d}",
                f"c{seed}-{number // 2}",
                " ".join(words),
                team,
                topic,
                plan,
                vague,
            )
        )
    return pd.DataFrame(rows, columns=["id", "customer", "text", "team", "topic", "plan", "vague"])
