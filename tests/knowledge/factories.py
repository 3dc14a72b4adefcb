from governance import desk
from knowledge import actions

FLOOD = """# Flood guideline

## 1. Warehouses

1.1 Warehouses beside a river must keep stock at least 30 cm above the floor.

## 2. Referral

2.1 Refer any site in a red rainstorm zone until its drainage works are finished.
"""
FIRE = "Factories need automatic sprinklers. Decline a building whose fire pump does not work."
MOTOR = "Car insurance: we repair your vehicle after a collision. Drivers under 21 pay a higher excess."
MENU = "Monday: noodles. Tuesday: fish and chips. The staff restaurant opens at noon."


def ingest_document(id, content, *, publish=True, **fields):
    """Ingest `content` as a version of document `id` through the real actions, with the operator as actor."""
    fields = {"type": "RISK_GUIDE", "product_code": "PROPERTY"} | fields
    return actions.ingest_text(actor=desk.get_system_user(), id=id, content=content, publish=publish, **fields)
