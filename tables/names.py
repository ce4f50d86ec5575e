"""What a column's name says about it."""

import re

_ID = r"(.* )?(id|uuid|guid)|id .*|row ?(names?|num(ber)?)|#"
_INDEX = r"unnamed:? \d+( \d+)?|index|idx|level \d|index level \d+"
_PHONE = r"(.* )?(\w*phone|tel|tele[fp]\w+|mobile|cell|fax|gsm|handy|msisdn|contact)( (no|nr|num|number|\d))?"
_POSTCODE = r"(.* )?(zip ?(code)?|post(al)? ?(code)?|plz|postleitzahl|posta kodu|code postal|cp|cep|pincode|fips)( \d)?"
_CODE = r"(.* )?(code|kodu?|sku|ean|upc|isbn|iban|ssn|barcode)"
_OWNER = "user|cust|customer|order|item|product|member|client|patient|store|session"
_SERIAL = rf"(.* )?(no|nr|num|number|key|ref|reference|account|acct|serial|invoice|ticket|\w+(nummer|nr)|({_OWNER})id)"
_DATE = r"(.* )?(date|day|time|timestamp|ts|created|updated|\w*datum|tarihi?|fecha|dob)( .*)?|.* (at|on)"
_AMOUNT = (
    r"income|salary|wage|pay|price|cost|amount|revenue|sales|turnover|spen[dt]|value|total|balance|budget|profit|asset"
    r"|debt|loan|limit|gdp|cap\b|pop|count\b|volume|area|size|bytes|views|distance|miles|umsatz|gehalt|preis|tutar"
)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).lower()


def says(name: str) -> set[str]:
    """Any of: id, index, phone, postcode, code, serial, date and amount."""
    words = _words(name)
    patterns = {
        "id": _ID,
        "index": _INDEX,
        "phone": _PHONE,
        "postcode": _POSTCODE,
        "code": _CODE,
        "serial": _SERIAL,
        "date": _DATE,
    }
    said = {meaning for meaning, pattern in patterns.items() if re.fullmatch(pattern, words)}
    return said | ({"amount"} if re.search(rf"\b({_AMOUNT})", words) else set())


def names_a_code(name: str) -> bool:
    return bool(says(name) & {"id", "phone", "postcode", "code"})
