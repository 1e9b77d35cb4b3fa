import pytest

from demur.corpus.patient_names import mask_names


@pytest.mark.parametrize(
    ("name", "text", "masked"),
    [
        ("Vega Ana M", "VEGA, ana M. has vegan M cells", "*, * M. has vegan M cells"),
        ("Núñez Zoë", "Nunez's and NÚÑEZ, Zoe\u0308", "* and *, *"),
        ("Nunez", "é Núñez", "é *"),
        ("Müßig", "Muessig", "*"),
        ("Ruiz-Soto Eva", "Ruiz-Soto, Soto, RuizSoto", "*-*, *, *"),
        ("O'Brien", "O\u2019Brien or OBRIEN", "* or *"),
        ("Small Eva", "Eva Small: small cell carcinoma", "* *: small cell carcinoma"),
        ("Small Eva", "Small, Eva Small cell carcinoma", "*, * Small cell carcinoma"),
        ("Small Eva", "For Eva, small cell carcinoma", "For *, small cell carcinoma"),
        ("Small Eva", "Eva\nSmall cell carcinoma", "*\nSmall cell carcinoma"),
        ("No Jin", "Mr. No. No carcinoma", "Mr. *. No carcinoma"),
        ("No Jin", "Patient: No history. Name: No", "Patient: No history. Name: *"),
        ("Gleason Will", "Will J. Gleason, Gleason 7", "* J. *, Gleason 7"),
        ("Paget", "Paget's disease", "Paget's disease"),
        ("Ewing Low", "Ewing sarcoma, low risk", "Ewing sarcoma, low risk"),
    ],
)
def test_a_name_is_masked_and_a_diagnosis_is_not(name, text, masked):
    assert mask_names(text, [name]) == masked.replace("*", "[NAME]")
