# GitHub's pull requests. It ignores case in `owner` and `repo`, so a rule should list what is allowed.
headers:
  forward: [X-GitHub-Api-Version, Time-Zone]
routes:
  create_pull:
    route: POST /repos/{owner}/{repo}/pulls
    args:
      base: string
      body: &text {type: [string, "null"]}
      draft: boolean
      head: string
      head_repo: string
      issue: integer
      maintainer_can_modify: boolean
      title: string
  update_pull:
    route: PATCH /repos/{owner}/{repo}/pulls/{number}
    args: {number: integer, base: string, body: *text, maintainer_can_modify: boolean, state: string, title: string}
  merge_pull:
    route: PUT /repos/{owner}/{repo}/pulls/{number}/merge
    args: {number: integer, commit_message: string, commit_title: string, merge_method: string, sha: string}
  update_pull_branch:
    route: PUT /repos/{owner}/{repo}/pulls/{number}/update-branch
    args: {number: integer, expected_head_sha: string}
  review_pull:
    route: POST /repos/{owner}/{repo}/pulls/{number}/reviews
    args: {number: integer, body: string, comments: array, commit_id: string, event: string}
  request_reviewers:
    route: POST /repos/{owner}/{repo}/pulls/{number}/requested_reviewers
    args: {number: integer, reviewers: array, team_reviewers: array}
  comment:  # on an issue too, which GitHub does not tell apart
    route: POST /repos/{owner}/{repo}/issues/{number}/comments
    args: {number: integer, body: string}
  get_pull:
    route: GET /repos/{owner}/{repo}/pulls/{number}
    args: {number: integer}
  list_review_comments:  # or it would be taken for get_pull
    route: GET /repos/{owner}/{repo}/pulls/comments
  list_pulls:
    route: GET /repos/{owner}/{repo}/pulls
