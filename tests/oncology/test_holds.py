"""The reports here are invented."""

import numpy as np
import pytest

from demur import InputError
from demur.abstention.decisions import Reason
from demur.classifier.holds import HoldRules
from demur.corpus.synthetic import generate
from demur.oncology.cues import BUILT_IN, Cues
from demur.oncology.holds import Hold, hold_of
from demur.oncology.mentions import MENTION
from demur.text.phrases import PhraseFinder
from demur.text.tokeniser import as_texts, tokenise

REPORTS = {
    "coded": [
        "Stomach, biopsy: Poorly differentiated adenocarcinoma. No Helicobacter.",
        "Rectum, resection: Adenocarcinoma, metastatic to 3 of 14 lymph nodes.",
        "A. Sentinel node: Metastatic carcinoma.\nB. Left breast, excision: Invasive carcinoma.",
        "Thyroid, total thyroidectomy: Multifocal papillary carcinoma, left and right lobes.",
        "History: melanoma in 2016.\nDiagnosis: Kidney, left, nephrectomy: Renal cell carcinoma.",
        "Left breast, core: Invasive ductal carcinoma, DCIS not identified.",
        "Right breast, core: Invasive carcinoma, lymphovascular invasion not identified.",
        "Tongue, biopsy: Squamous cell carcinoma.",
        "Skin, back, excision: Malignant melanoma.",
        "Neck node, excision: Follicular lymphoma.",
        "Left ovary: carcinoma. Right ovary: carcinoma. Omentum: metastatic carcinoma.",
        "Colon, biopsy: Adenocarcinoma.\nAddendum: MLH1 is retained. The diagnosis is not changed.",
        "DIAGNOSIS: NODE, BIOPSY: BENIGN. NOTE: NO TUMOR. LUNG, LOBECTOMY: ADENOCARCINOMA.",
    ],
    "no cancer": [
        "Gallbladder: cholelithiasis.",
        "Stomach, biopsy: There is no evidence of dysplasia, lymphoma or carcinoma.",
        "STOMACH, BIOPSY: NEGATIVE FOR DYSPLASIA OR INVASIVE\nCARCINOMA",
        "Breast, core: Lobular carcinoma, classic type is not identified.",
        "Bladder biopsy\nInflammation: present\nCarcinoma: no",
        "Thyroid, aspirate: Suspicious for papillary carcinoma.",
        "Pancreas, aspirate: Atypical cells; adenocarcinoma cannot be entirely excluded.",
        "Clinical history: Invasive carcinoma.\nDiagnosis: Chest wall, biopsy: Suture granuloma.",
        "Colon, biopsy: Normal mucosa. Her mother had colon cancer.",
        "Diagnosis: Radial scar.\nComment: Screening finds these about as often as carcinoma.",
        "Node biopsy ?lymphoma. Reactive follicles.",
    ],
    "metastasis": [
        "Brain, resection: Metastatic carcinoma.",
        "Liver, biopsy: Adenocarcinoma, in keeping with a pancreatic primary.",
        "Lung, wedge: Renal cell carcinoma.",
        "Lung, wedge: Colonic adenocarcinoma.",
        "Groin lymph node, core: Squamous cell carcinoma.",
        "Femur, curettage: Adenocarcinoma. The carcinoma is PSA positive.",
    ],
    "multiple primaries": [
        "1. Left kidney, nephrectomy: Renal cell carcinoma.\n2. Stomach, biopsy: Adenocarcinoma.",
        "Right breast, 9:00, core: Ductal carcinoma. Left breast, 3:00, core: Ductal carcinoma.",
        "Colon, resection: Adenocarcinoma. The nodes show small lymphocytic lymphoma.",
        "Lung, lobectomy: Two adenocarcinomas, which are separate primaries.",
    ],
    "changed diagnosis": [
        "Lung, biopsy: Adenocarcinoma. On review the diagnosis is revised: this is pneumonia.",
        "Left kidney: Renal cell carcinoma. The side was given wrongly.",
        "Lung, core: Adenocarcinoma.\nAddendum: Stains show small cell carcinoma.",
        "Thyroid, lobectomy: Papillary carcinoma.\nAddendum: An expert finds no carcinoma.",
    ],
    "not collected": [
        "Forehead, shave: Nodular basal cell carcinoma. Malignant.",
        "Skin of hand, excision: Squamous cell carcinoma, moderately differentiated.",
        "Cervix, biopsy: CIN 2.",
        "Cervix, cone: Adenocarcinoma in situ.",
    ],
}
SCREENER = HoldRules().screener(registry_fields=True)


def reasons(texts, screener=SCREENER):
    return [Reason(each).text for each in screener.reasons(tokenise(as_texts(texts)))]


@pytest.mark.parametrize("reason", REPORTS)
@pytest.mark.parametrize("case", [str, str.upper])
def test_a_report_is_held_for_its_own_reason(reason, case):
    texts = list(map(case, REPORTS[reason]))
    assert dict(zip(texts, reasons(texts), strict=True)) == dict.fromkeys(texts, reason)


def test_the_evidence_is_the_term_and_its_cue():
    texts = ["Bone, biopsy: NO  EVIDENCE OF sarcoma.", REPORTS["coded"][0]]
    held, coded = SCREENER.evidence(as_texts(texts))
    assert [texts[0][start:end] for _, start, end in held] == ["NO  EVIDENCE OF", "sarcoma"]
    assert coded == []


def test_the_kernel_agrees_with_its_own_source_run_as_python():
    texts = [*next(generate(30)).text, *(text for own in REPORTS.values() for text in own), ""]
    cues, tokenised = SCREENER.cues, tokenise(as_texts(texts))
    finder = PhraseFinder(cues.phrases, cues.tables.phrases["role"], cues.connectives)
    found, starts, ends = finder.find(tokenised)
    tables = cues.tables._replace(
        phrases=cues.tables.phrases.view(np.recarray),
        families=cues.tables.families.view(np.recarray),
    )
    plain = []
    for matches in (found[a:b].view(np.recarray) for a, b in zip(starts, ends, strict=True)):
        room = (np.zeros(len(matches), kind) for kind in (np.int8, MENTION, bool))
        sections, mentions, evidence = room
        hold = Hold(hold_of(matches, tables, sections, mentions.view(np.recarray), evidence))
        plain.append(Reason[hold.name].text if hold else "coded")
    assert plain == reasons(texts)


def test_a_registry_can_replace_the_words(tmp_path):
    (tmp_path / "es.toml").write_text(
        'context.negated.before = "sin, negativo para"\ncancers.any.terms = "c(a|á)ncer"', "utf-8"
    )
    screener = HoldRules().updated(tmp_path / "es.toml", None).screener(False)
    texts = ["Cáncer de mama.", "Negativo para cancer.", "Carcinoma."]
    assert reasons(texts, screener) == ["coded", "no cancer", "no cancer"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[metastasis]", "[metastases]", "metastases.terms is not a known list"),
        ('organs = ["liver"]', 'organs = ["liwer"]', "'liwer', which is not defined"),
        ("cancer(s|),", "cancer(s|,", "brackets do not match"),
        ("lung.paired = true", 'lung.paired = "yes"', "must be true or false"),
        ("[words]", "[words", "line"),
    ],
)
def test_a_mistake_in_the_file_is_named(old, new, cause):
    with pytest.raises(InputError, match=cause):
        Cues.parse(BUILT_IN.read_text("utf-8").replace(old, new))


def test_a_file_without_a_cancer_is_refused():
    with pytest.raises(InputError, match="no term for cancer"):
        Cues.parse("")
