"""GitHub's SDK through the gateway."""

import json

import pytest
from github import Auth, Github, GithubException

from tests.integrations.gateway.kit import approval_in, steps


@pytest.fixture
def repo(gateway, token):
    unhurried = {"seconds_between_requests": 0, "seconds_between_writes": 0}
    with Github(auth=Auth.Token(token), base_url=f"{gateway.base}/github", **unhurried) as github:
        yield github.get_repo("acme/shop")


def test_its_links_lead_back_to_the_gateway_and_each_route_is_a_tool(team, gateway, repo, apis):
    assert [pull.number for pull in repo.get_pulls(state="open")] == [1, 2]
    pull = repo.create_pull("main", "fix", title="Fix it", draft=True)
    assert (pull.url.startswith(f"{gateway.base}/github/repos/"), apis.url in pull.body) == (True, True)
    pull.edit(title="Fix it well")
    pull.create_issue_comment("Done")
    pull.create_review(body="Fine", event="COMMENT")
    pull.create_review_request(["lead"])
    pull.update_branch()
    repo.get_pull(7).title  # noqa: B018 (which reads it)
    writes = ["create_pull", "update_pull", "comment", "review_pull", "request_reviewers", "update_pull_branch"]
    assert [step["tool"] for step in steps(team)] == ["github.read", "list_pulls", "list_pulls", *writes, "get_pull"]
    assert json.loads(apis.requests[3].body) == {"base": "main", "head": "fix", "title": "Fix it", "draft": True}


def test_a_merge_is_held_without_retries_then_steered_and_never_sent_again_in_doubt(team, repo, apis):
    pull = repo.get_pull(7)

    def refused():
        with pytest.raises(GithubException) as raised:
            pull.merge(merge_method="merge")
        return raised.value

    held = refused()
    approval = approval_in(team, held)
    assert (held.status, approval["args"]) == (
        428,
        {"owner": "acme", "repo": "shop", "number": 7, "merge_method": "merge"},
    )
    team.owner.decide(approval["token"], "steer", args={**approval["args"], "merge_method": "squash"})
    apis.then(lambda usual: (502, {}, {}))
    assert all("Nobody knows" in str(refused()) for _ in range(2))
    sent = [(one.target, one.body) for one in apis.requests if one.method == "PUT"]
    assert sent == [("/github/repos/acme/shop/pulls/7/merge", b'{"merge_method":"squash"}')]
