from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", include("approvals.signin.urls")),
    path("admin/", admin.site.urls),
    path("", include("approvals.api.urls")),
]
handler400 = "agentpause.errorpages.bad_request"
handler500 = "agentpause.errorpages.server_error"
