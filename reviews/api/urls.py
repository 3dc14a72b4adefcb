from django.urls import path

from reviews.api import decisions, demo, downloads, workflow

CASE_PATH = "underwriting/evaluations/<str:id>"

urlpatterns = [
    path(f"{CASE_PATH}/review", decisions.LatestReview.as_view()),
    path(f"{CASE_PATH}/reconfirm", decisions.Reconfirmation.as_view()),
    path(f"{CASE_PATH}/countersign", decisions.Countersign.as_view()),
    path(f"{CASE_PATH}/bind", decisions.Bind.as_view()),
    path(f"{CASE_PATH}/bind/resend", decisions.Resend.as_view()),
    path(f"{CASE_PATH}/claim", workflow.Claim.as_view()),
    path(f"{CASE_PATH}/assign", workflow.Assignment.as_view()),
    path(f"{CASE_PATH}/report", downloads.Report.as_view()),
    path(f"{CASE_PATH}/letters/<str:kind>", downloads.Letter.as_view()),
    path(f"{CASE_PATH}/export", downloads.Export.as_view()),
    path("underwriting/queue", workflow.Queue.as_view()),
    path("underwriting/reviews", decisions.Reviews.as_view()),
    path("underwriting/reviews/bulk", decisions.BulkApproval.as_view()),
    path("underwriting/reviews/export", downloads.ReviewsCsv.as_view()),
    path("underwriting/conditions", workflow.Conditions.as_view()),
    path("underwriting/conditions/<str:id>", workflow.ConditionDetail.as_view()),
    path("underwriting/conditions/<str:id>/clear", workflow.ClearCondition.as_view()),
    path("underwriting/conditions/<str:id>/withdraw", workflow.WithdrawCondition.as_view()),
    path("underwriting/bindings", decisions.Bindings.as_view()),
    path("underwriting/bordereau", downloads.Bordereau.as_view()),
    path("demo/scenarios", demo.Scenarios.as_view()),
    path("demo/scenarios/<str:policy_no>", demo.ScenarioDetail.as_view()),
]
