# What every client must do against a real portal. docs/agents/conformance.md gives the format.
# The agent's policy asks a person for a refund of more than 100, and allows all else.

- name: an allowed call runs once however often its run is started
  task: [{call: email, args: {to: customer}}]
  script:
    - {do: start, effects: [[email, {to: customer}]], returns: [{to: customer}]}
    - {do: start, returns: [{to: customer}]}

- name: a held call runs once when it is approved
  task: &refund
    - {call: email, args: {to: customer}}
    - {call: refund, args: &large {order: A, amount: 180}}
  script:
    - &held {do: start, effects: [[email, {to: customer}]], ends: PendingApproval}
    - {do: resume, ends: PendingApproval}
    - &approve {decide: {decision: approve}}
    - &paid {do: resume, effects: [[refund, *large]], returns: [{to: customer}, *large]}
    - {do: resume, returns: [{to: customer}, *large]}

- name: a denied call never runs and fails its run
  task: *refund
  script:
    - *held
    - {decide: {decision: deny}}
    - {do: resume, ends: Denied, status: failed}
    - {do: resume, ends: RunFailed}

- name: a steered call runs with the arguments that the person gave, to the last digit
  task: *refund
  script:
    - *held
    - {decide: {decision: steer, args: &steered {order: 12345678901234567891, amount: 19.9}}}
    - {do: resume, effects: [[refund, *steered]], returns: [{to: customer}, *steered]}

- name: a catch-all around a held call lets no later step run
  task:
    - {call: refund, args: *large, catch: true}
    - {call: email, args: {to: customer}, catch: true}
  script:
    - {do: start, ends: PendingApproval, status: waiting}
    - {decide: {decision: deny}}
    - {do: resume, effects: [[email, {to: customer}]], returns: [Denied, {to: customer}]}

- name: lost answers repeat nothing
  task: [{memo: plan}, {call: email, args: {to: customer}}]
  script:
    - {do: start, varies: 1, lose: [runs, memos, steps, results, finish], effects: [[email, {to: customer}]], returns: [1, {to: customer}]}

- name: a death between the effect and its report goes to a person
  tools: {email: {lease_seconds: 1}}
  task: &email [{call: email, args: {to: customer}, key: email}]
  script:
    - &died {do: start, trouble: {email: die}, effects: [[email, {to: customer}]], ends: death}
    - {until: unknown}
    - {do: start, ends: OutcomeUnknown}
    - {settle: {outcome: done, result: sent}}
    - {do: start, returns: [sent]}

- name: a retry-safe call is made again after a death, under the same idempotency key
  tools: {email: {lease_seconds: 1, retry_safe: true}}
  task: *email
  script:
    - *died
    - {until: unknown}
    - {do: start, effects: [[email, {to: customer}]], returns: [{to: customer}], idempotency_keys: 1}

- name: a tool that outlasts its lease keeps it
  tools: {email: {lease_seconds: 2}}
  task: *email
  script:
    - {do: start, trouble: {email: dawdle}, effects: [[email, {to: customer}]], returns: [{to: customer}], escalations: []}

- name: an unexpected error leaves the outcome unknown, and stops the run although it is caught
  task:
    - {call: email, args: {to: customer}, catch: true}
    - {call: email, args: {to: manager}}
  script:
    - {do: start, trouble: {email: throw}, effects: [[email, {to: customer}]], ends: OutcomeUnknown}
    - {do: resume, ends: OutcomeUnknown}
    - {settle: {outcome: not_run}}
    - {do: resume, effects: [[email, {to: customer}], [email, {to: manager}]], returns: [{to: customer}, {to: manager}]}

- name: a replay meets the failure that was retried, and takes the same branch
  task:
    - {call: email, args: {to: customer}, catch: true}
    - {call: email, args: {to: customer}, retry: true}
    - {call: refund, args: *large}
  script:
    - {do: start, trouble: {email: fail}, effects: [[email, {to: customer}]], ends: PendingApproval}
    - *approve
    - {do: resume, effects: [[refund, *large]], returns: [StepFailed, {to: customer}, *large]}

- name: a memo keeps its first value
  task: &planned
    - {memo: plan}
    - {call: refund, args: {order: $last, amount: 180}}
  script:
    - {do: start, varies: A, ends: PendingApproval}
    - *approve
    - {do: resume, varies: B, effects: [[refund, *large]], returns: [A, *large]}

- name: a replay that changes a finished call pauses the run
  task:
    - {call: email, args: {to: $varies}, catch: true}
    - {call: refund, args: *large}
  script:
    - {do: start, varies: customer, effects: [[email, {to: customer}]], ends: PendingApproval}
    - *approve
    - {do: resume, varies: manager, ends: ReplayDiverged, status: paused}

- name: a replay that changes a call under its key pauses the run
  task: [{call: refund, args: {order: $varies, amount: 180}, key: refund}]
  script:
    - {do: start, varies: A, ends: PendingApproval}
    - *approve
    - {do: resume, varies: B, ends: ReplayDiverged, status: paused}

- name: the same call twice is refused and not skipped
  task: [{call: email, args: {to: customer}}, {call: email, args: {to: customer}}]
  script:
    - {do: start, effects: [[email, {to: customer}]], ends: UsageError}

- name: a once key has one effect across runs
  tools: {email: {once: agent}}
  task: *email
  script:
    - {do: start, effects: [[email, {to: customer}]], returns: [{to: customer}]}
    - {do: start, run: another, returns: [{to: customer}]}

- name: a deploy that adds a default repeats nothing, in this run or another
  tools: {email: {once: agent}}
  task: *refund
  script:
    - *held
    - *approve
    - {do: resume, defaults: {email: {copy: none}}, effects: [[refund, *large]], returns: [{to: customer}, *large]}
    - {do: start, run: another, defaults: {email: {copy: none}}, ends: PendingApproval}

- name: after a deploy that changes a default, a person says which call it is
  task: *refund
  script:
    - {do: start, defaults: {email: {copy: none}}, effects: [[email, {to: customer, copy: none}]], ends: PendingApproval}
    - *approve
    - {do: resume, defaults: {email: {copy: all}}, ends: PendingApproval}
    - {decide: {decision: answer, answer: "email#07bbb3daa760e530182e81f6d5144d32"}}
    - {do: resume, defaults: {email: {copy: all}}, effects: [[refund, *large]], returns: [{to: customer, copy: none}, *large]}

- name: a question is answered once
  task: [{ask: "Which region?", schema: {enum: [eu, us]}}, {checkpoint: chosen, next: Deploy}]
  script:
    - {do: start, ends: PendingApproval}
    - {decide: {decision: answer, answer: eu}}
    - {do: resume, returns: [eu, null], record: {next: Deploy}}

- name: a pause stops an approved call until the run is resumed
  task: *refund
  script:
    - *held
    - *approve
    - {control: pause}
    - {do: resume, ends: Paused}
    - {control: resume}
    - *paid

- name: an aborted run takes no more steps
  task: *refund
  script:
    - *held
    - *approve
    - {control: abort}
    - {do: resume, ends: Aborted}

- name: a pause does not split a prohibited interruption
  prohibited_interruption: [debit, credit]
  task: [{call: debit, args: {sum: 1}}, {call: credit, args: {sum: 1}}, {call: email, args: {to: customer}}]
  script:
    - {do: start, meanwhile: {debit: {control: pause}}, effects: [[debit, {sum: 1}], [credit, {sum: 1}]], ends: Paused}

- name: after an edit the memo is computed again, and the changed call is judged afresh
  task: [{instructions: true}, {memo: plan}, {call: refund, args: {order: A, amount: $last}, key: refund}]
  script:
    - {do: start, varies: 180, ends: PendingApproval}
    - *approve
    - {control: pause}
    - {do: resume, ends: Paused}
    - {control: edit, with: {instruction: Half of it}}
    - {control: resume}
    - {do: resume, varies: 90, effects: [[refund, {order: A, amount: 90}]], returns: [[Half of it], 90, {order: A, amount: 90}]}

- name: a task that has not read an edit goes to a person
  task: [{ask: "Ready?"}, {call: email, args: {to: customer}}]
  script:
    - {do: start, ends: PendingApproval}
    - {decide: {decision: answer, answer: true}}
    - {control: pause}
    - {do: resume, ends: Paused}
    - {control: edit, with: {instruction: Write to nobody}}
    - {control: resume}
    - {do: resume, ends: PendingApproval}

- name: a sleep ends on its signal, and a credential that has lapsed pauses the run
  task: [{sleep: night, signal: reply}, {call: email, args: {to: customer}}]
  credential: mail
  script:
    - {do: start, ends: Dormant, status: dormant}
    - {do: signal, name: reply, data: Monday, returns: true}
    - {do: resume, trouble: {mail: fail}, ends: Paused}
    - {control: resume}
    - {do: resume, effects: [[email, {to: customer}]], returns: [[signal, Monday], {to: customer}]}

- name: a child's hold stops its parent, and its token resumes both
  task: [{child: errand}, {call: email, args: {to: manager}}]
  child: *refund
  script:
    - *held
    - *approve
    - do: resume
      effects: [[refund, *large], [email, {to: manager}]]
      returns: [[{to: customer}, *large], {to: manager}]

- name: each branch goes as far as it can
  task:
    - gather:
        - [{call: refund, args: *large}]
        - [{memo: pause for thought}, {call: email, args: {to: customer}}, {call: email, args: {to: manager}}]
  script:
    - {do: start, effects: [[email, {to: customer}], [email, {to: manager}]], ends: PendingApproval}
    - *approve
    - {do: resume, effects: [[refund, *large]], returns: [[[*large], [null, {to: customer}, {to: manager}]]]}

- name: a worker goes on with an approved run, and undoes it newest first
  task: *refund
  script:
    - *held
    - *approve
    - {do: work, effects: [[refund, *large]], status: completed}
    - {control: undo}
    - do: work
      effects:
        - [undo_refund, {args: *large, result: *large}]
        - [undo_email, {args: {to: customer}, result: {to: customer}}]

- name: a call that waits goes on when it is approved
  task: [{call: refund, args: *large}]
  script:
    - {do: start, wait: true, meanwhile: {held: *approve}, effects: [[refund, *large]], returns: [*large]}
