"""Banking77, CLINC150 and MSHA, beside fastText and a linear SVM.

python -m benchmarks.short_texts                     all three, with and without the encoder
python -m benchmarks.short_texts msha --without encoder peers
"""

import argparse

import pandas as pd

from benchmarks import peers
from benchmarks.data import short_texts
from benchmarks.five_folds import softmax_threshold, table_row, trained

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def methods(name, task, train, test, without):
    """Each method's name, and its codes for the `test` texts."""
    ours = trained(train, [task], name)
    yield "demur", ours.predict(test.text)
    yield "demur, no drift check", ours.predict(test.text, drift_check=False)
    yield "softmax threshold", softmax_threshold(ours, test)
    if "encoder" not in without:
        ours = trained(train, [task], name, encoder=ENCODER)
        yield "encoder", ours.predict(test.text)
        yield "encoder, no drift check", ours.predict(test.text, drift_check=False)
    if "peers" in without:
        return
    for peer, model in {"SVM": peers.svm, "fastText": peers.fast_text}.items():
        scored = peers.cross_fit(model, train, test, task)
        yield f"{peer}, own threshold", peers.codes({task: peers.thresholded(*scored)})
        yield f"{peer}, same bound", peers.codes({task: peers.bounded(*scored)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["banking77", "clinc150", "msha"])
    parser.add_argument("--without", nargs="+", default=[], choices=["encoder", "peers"])
    options = parser.parse_args()
    for name in options.corpora:
        task, train, test, out_of_scope = short_texts(name)
        mixed = pd.concat([test, out_of_scope], ignore_index=True)  # as a real file has them
        for method, codes in methods(name, task, train, mixed, options.without):
            cell = table_row(codes[: len(test)], test, [task])[task]
            if len(out_of_scope):
                cell += f", and {codes[task][len(test) :].notna().mean():.3f} of the out-of-scope"
            print(f"{name}, {method}: {cell}", flush=True)


if __name__ == "__main__":
    main()
