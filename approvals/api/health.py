from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from approvals import models
from approvals.api.problems import problem


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        models.Portal.objects.exists()
    except Error:
        return problem(503, "unavailable", "The database is unavailable.")
    return JsonResponse({"status": "ok"})
