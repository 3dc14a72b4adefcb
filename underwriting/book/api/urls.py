from django.urls import path

from underwriting.book.api import cancellation, policies

urlpatterns = [
    path("policies", policies.PolicyList.as_view()),
    path("policies/<path:policyNo>/changes", policies.Changes.as_view()),
    path("policies/<path:policyNo>/cancellation", cancellation.PolicyCancellation.as_view()),
    path("policies/<path:policyNo>/renewals", policies.Renewals.as_view()),
    path("policies/<path:policyNo>/renewal-changes", policies.RenewalChanges.as_view()),
    path("policies/<path:policyNo>/gaps", policies.Gaps.as_view()),
    path("policies/<path:policyNo>/gaps/<int:id>/accept", policies.GapAcceptance.as_view()),
    path("policies/<path:policyNo>/attachments", policies.Attachments.as_view()),
    path("policies/<path:policyNo>/attachments/<int:id>", policies.AttachmentFile.as_view()),
    # Last, because a policy number may contain slashes.
    path("policies/<path:policyNo>", policies.PolicyDetail.as_view()),
]
