"""Reading /metrics as Prometheus does."""

from prometheus_client.parser import text_string_to_metric_families


def scrape(portal, reader):
    """Each sample by its name without `agentpause_`, followed by its labels' values: "runs waiting"."""
    headers = {"Authorization": f"Bearer {reader.token}"}
    answer = portal.send("GET", "/metrics", json=None, content=None, params=None, headers=headers)
    assert answer.status_code == 200, answer.text
    return {
        " ".join([sample.name.removeprefix("agentpause_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }
