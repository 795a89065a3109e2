"""Sites in words."""

import pandas as pd

from aeslab_report.dataset import Row
from aeslab_report.phrasing import counted, listed


def count_text(branches: int, addresses: int) -> str:
    counts = ((branches, "branch", "branches"), (addresses, "address", "addresses"))
    return " and ".join(counted(*each) for each in counts if each[0])


def function_text(site: Row) -> str:
    """A stripped function, or one inside the C library, is known by its caller."""
    is_unnamed = site["function"].startswith(("sub_", "__")) and site["called_from"]
    return (
        f"{site['function']} (below {site['called_from']})" if is_unnamed else str(site["function"])
    )


def place_text(site: Row) -> str:
    return str(site["source_line"] or f"{site['object']}+{site['offset']}")


def reach_text(sites: pd.DataFrame) -> str:
    kinds = set(sites["differ_by"]) - {""}
    return "" if not kinds else "by cache line" if "cache line" in kinds else "within a cache line"


def distinct(sites: pd.DataFrame) -> pd.DataFrame:
    return sites.drop_duplicates(["object", "offset", "kind"])


def site_counts(sites: pd.DataFrame) -> str:
    kinds = distinct(sites)["kind"].tolist()
    return count_text(kinds.count("branch"), kinds.count("address"))


def sites_text(sites: pd.DataFrame) -> str:
    """Such as "secrets decide 8 addresses, by cache line, in expand (first at aes.c:31)"."""
    own = distinct(sites)
    counts = site_counts(sites)
    reach = f", {reach}," if (reach := reach_text(sites)) else ""
    functions = listed((function_text(site) for site in own.to_dict("records")), 3)
    at = "at" if len(own) == 1 else "first at"
    return f"secrets decide {counts}{reach} in {functions}, {at} {place_text(own.iloc[0])}"
