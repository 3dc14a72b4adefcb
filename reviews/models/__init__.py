from reviews.models.binding import Binding, Delivery
from reviews.models.queue import QueueEntry
from reviews.models.review import Condition, Countersignature, Review

__all__ = ["Binding", "Condition", "Countersignature", "Delivery", "QueueEntry", "Review"]
