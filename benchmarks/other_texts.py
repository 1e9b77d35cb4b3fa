"""Texts unlike the benchmark's: newsgroup posts, long and short.

python -m benchmarks.other_texts
"""

from benchmarks import peers
from benchmarks.five_folds import table_row, trained
from demur.corpus.public import newsgroups, raw_newsgroups


def random_split(corpus):
    corpus = corpus.dropna().drop_duplicates("text").query("text != ''").assign(patient_id=None)
    test = corpus.sample(frac=0.2, random_state=0)
    return corpus.drop(test.index).reset_index(drop=True), test.reset_index(drop=True)


def main():
    posts, raw = newsgroups(), raw_newsgroups()
    corpora = {
        "posts": posts,
        "first-20-words": posts.assign(text=posts.text.str.split().str[:20].str.join(" ")),
        "subject-lines": raw.assign(text=raw.text.str.extract(r"(?m)^Subject: (.*)$")[0]),
    }
    for name, corpus in corpora.items():
        train, test = random_split(corpus)
        for least in (3, 1):  # texts that must have a word: our default, and every word
            ours = trained(train, ["label"], f"{name}-{least}", min_patients=least).predict(
                test.text
            )
            theirs = peers.tf_idf(train, test, ["label"], least)
            cells = [table_row(codes, test, ["label"])["label"] for codes in (ours, theirs)]
            print(f"{name}, words of {least}: demur {cells[0]}, TF-IDF {cells[1]}", flush=True)


if __name__ == "__main__":
    main()
