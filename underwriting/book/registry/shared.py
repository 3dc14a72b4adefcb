"""Column headings and definitions that several groups of fields use."""

from underwriting.book.registry.definition import FieldDefinition, Kind
from underwriting.book.vocabulary import KNOWN_RATINGS, PERILS

CURRENCY_ALIASES = (
    "loc currency|currency|currency code|ccy|curr|cur|local currency|original currency|iso currency|"
    "value currency|tiv currency|währung|devise|monnaie|moneda|valuta|币种|币别|货币|币制|原币币种|货币单位|"
    "金额单位"
)
ZONE_ALIASES = (
    "risk zone|hazard zone|cat zone|cresta|cresta zone|cresta id|zone|zone code|zone id|risk zone code|"
    "accumulation zone|rating zone|风险区域|风险区|风险分区|风险区划|灾害区域|巨灾区域|区域代码|区域编码|"
    "风险区域代码|分区"
)


def define_perils(prefix: str) -> list[FieldDefinition]:
    """Return a rating fact under `prefix` for each peril that has a label."""
    return [
        FieldDefinition(f"{prefix}.{peril}", Kind.ENUM, label, KNOWN_RATINGS, dependencies=("disaster", "schedule"))
        for peril, label in PERILS.items()
    ]
