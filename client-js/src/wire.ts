// Generated from the portal's OpenAPI schema by `make wire-types`.
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Actor: {
            kind: "agent" | "person" | "system";
            name: string;
        };
        Allowance: {
            limit: number | null;
            used: number;
            left: number | null;
            reserved?: number;
        };
        Answer_Verdict_: {
            answer?: components["schemas"]["Verdict"] | null;
            refusal?: components["schemas"]["Problem"] | null;
        };
        Approval: {
            token: string;
            run: string;
            key: string;
            status: "answered" | "approved" | "denied" | "expired" | "pending" | "steered" | "withdrawn";
            tool: string | null;
            args: Record<string, unknown> | null;
            question: components["schemas"]["Question"] | null;
            reason: string | null;
            rules: string[];
            matches: components["schemas"]["Match"][];
            totals: {
                [key: string]: string;
            };
            votes: components["schemas"]["Vote"][];
            decision: components["schemas"]["Decision"] | null;
            decided_by: string | null;
            requested_at: string;
            expires_at: string;
            closed_at: string | null;
        };
        Attempt: {
            id: string;
            granted_at: string;
            lease_expires_at: string;
            outcome: ("done" | "failed" | "not_run" | "unknown") | null;
        };
        Balance: {
            count: components["schemas"]["Allowance"];
            seconds: components["schemas"]["Allowance"];
            per_seconds: number | null;
            shared: boolean;
        };
        Call: {
            tool: string;
            args: Record<string, unknown>;
        };
        CheckpointRequest: {
            key: string;
            plan?: unknown[];
            context?: {
                [key: string]: unknown;
            };
            next?: unknown | null;
            obligations?: components["schemas"]["ObligationRequest"][];
        };
        ClaimRequest: {
            worker: string;
            tasks?: string[] | null;
            history?: boolean;
            wait?: number;
        };
        Decision: {
            decision: "answer" | "approve" | "deny" | "steer";
            reason: string;
            args?: Record<string, unknown> | null;
            instruction?: string | null;
            answer?: unknown;
            totals?: {
                [key: string]: string;
            };
            via?: ("group" | "slack") | null;
            proof?: ("passkey" | "totp") | null;
        };
        Denial: {
            by: "person" | "policy" | "system";
            reason: string;
        };
        Dormancy: {
            type: "consequential" | "peer_requested" | "predictive";
            reason: string;
            resume_condition: string;
            max_seconds: number;
            safety_contact: string;
            signal?: string | null;
            heartbeat_seconds?: number | null;
            key: string;
            entered_at: string;
            wake_by: string;
            budget: components["schemas"]["Balance"];
        };
        Edit: {
            seq: number;
            by: string;
            at: string;
            reason: string;
            plan?: unknown[];
            context?: Record<string, unknown>;
            instruction?: string;
        };
        FieldError: {
            field: string;
            detail: string;
        };
        FinishRequest: {
            outcome: "completed" | "failed";
            result?: unknown | null;
            seq?: number;
        };
        HeartbeatRequest: {
            attempts?: string[];
        };
        History: {
            steps: components["schemas"]["Page_Step_"];
            memos: components["schemas"]["Page_Memo_"];
            sleeps: components["schemas"]["Page_Sleep_"];
        };
        Match: {
            agent: string;
            name: string;
            then: "allow" | "ask" | "deny";
            when?: string | null;
            approvers?: string[];
            quorum?: number;
            total?: components["schemas"]["Total"] | null;
            reached?: string | null;
            error?: string | null;
            message?: string | null;
            parts?: components["schemas"]["Span"][];
            confirm?: boolean;
            one_by_one?: boolean;
            step_up?: boolean;
        };
        Memo: {
            key: string;
            seq: number;
            value: unknown;
        };
        MemoRequest: {
            key: string;
            value: unknown | null;
        };
        Obligation: {
            what: string;
            due?: string | null;
            delegate?: string | null;
        };
        ObligationRequest: {
            what: string;
            due?: string | null;
            delegate?: string | null;
        };
        OpenInterruption: {
            name: string;
            tools: string[];
            keys: string[];
            expires_at: string;
            edited_seq: number;
        };
        OpenRunRequest: {
            key: string;
            intent: string;
            task?: string | null;
            input?: unknown | null;
            plan?: unknown[];
            context?: {
                [key: string]: unknown;
            };
            parent?: string | null;
            tools?: string[] | null;
            credentials?: string[];
            heartbeat_seconds?: number;
            idle_seconds?: number | null;
            project?: string | null;
            home?: string | null;
            pause_points?: string[];
            prohibited_interruptions?: components["schemas"]["ProhibitedInterruptionRequest"][];
            history?: boolean;
            step?: components["schemas"]["StepRequest"];
        };
        Page_Memo_: {
            results: components["schemas"]["Memo"][];
            next: string | null;
        };
        Page_Sleep_: {
            results: components["schemas"]["Sleep"][];
            next: string | null;
        };
        Page_Step_: {
            results: components["schemas"]["Step"][];
            next: string | null;
        };
        Pause: {
            source: string;
            by: components["schemas"]["Actor"];
            reason: string;
            at: string;
            grace_until: string;
            seq: number;
        };
        PauseRequest: {
            reason: string;
            force?: boolean;
            grace_seconds?: number;
        };
        Problem: {
            type: string;
            title: string;
            status: number;
            code: string;
            detail: string;
            errors?: components["schemas"]["FieldError"][];
        };
        ProhibitedInterruption: {
            name: string;
            tools: string[];
            reason: string;
            max_seconds: number;
        };
        ProhibitedInterruptionRequest: {
            name: string;
            tools: string[];
            reason: string;
            max_seconds?: number;
        };
        Question: {
            prompt: string;
            schema?: unknown;
        };
        QuestionRequest: {
            prompt: string;
            schema?: unknown | null;
        };
        RecheckRequest: {
            seq: number;
            credentials?: {
                [key: string]: boolean;
            };
        };
        ReleaseRequest: {
            seq: number;
        };
        Remembered: {
            key: string;
            value: unknown;
            seq: number;
            status: "aborted" | "completed" | "dormant" | "failed" | "paused" | "pausing" | "running" | "waiting";
        };
        Reported: {
            key: string;
            state: "denied" | "done" | "failed" | "in_flight" | "ready" | "unknown" | "waiting";
            result: unknown;
            seq: number;
            status: "aborted" | "completed" | "dormant" | "failed" | "paused" | "pausing" | "running" | "waiting";
        };
        ResultRequest: {
            key: string;
            attempt: string;
            outcome: "done" | "failed" | "unknown" | "not_run";
            result?: unknown | null;
            error?: unknown | null;
            undo?: components["schemas"]["UndoRequest"] | null;
        };
        Run: {
            intent: string;
            input?: unknown;
            tools?: string[] | null;
            credentials?: string[];
            heartbeat_seconds?: number;
            idle_seconds?: number | null;
            pause_points?: string[];
            prohibited_interruptions?: components["schemas"]["ProhibitedInterruption"][];
            project?: string | null;
            home?: string | null;
            id: string;
            seq: number;
            agent: string;
            key: string;
            task: string | null;
            parent: string | null;
            root: string;
            status: "aborted" | "completed" | "dormant" | "failed" | "paused" | "pausing" | "running" | "waiting";
            liveness: "lost" | "ok";
            owner: string;
            acts_for: string | null;
            taken_over: boolean;
            plan: unknown[];
            context: Record<string, unknown>;
            next: unknown;
            obligations: components["schemas"]["Obligation"][];
            instructions: string[];
            edits: components["schemas"]["Edit"][];
            in_flight: string[];
            open_interruptions: components["schemas"]["OpenInterruption"][];
            pauses: components["schemas"]["Pause"][];
            unacknowledged: string[];
            undelivered: string[];
            undo_queue: string[];
            undo_below: boolean;
            released: boolean;
            worker: string | null;
            dormancy: components["schemas"]["Dormancy"] | null;
            result: unknown;
            opened_at: string;
            last_contact_at: string;
            ended_at: string | null;
            history?: components["schemas"]["History"];
            step?: components["schemas"]["Answer_Verdict_"];
        };
        SignalRequest: {
            reason?: string;
            key: string;
            name: string;
            data?: unknown | null;
        };
        Signalled: {
            key: string;
            used: boolean;
        };
        Sleep: {
            type: "consequential" | "peer_requested" | "predictive";
            reason: string;
            resume_condition: string;
            max_seconds: number;
            safety_contact: string;
            signal?: string | null;
            heartbeat_seconds?: number | null;
            key: string;
            seq: number;
            state: "awake" | "dormant" | "escalated";
            notes: unknown;
            obligations: components["schemas"]["Obligation"][];
            entered_at: string | null;
            woken_at: string | null;
            woken_by: ("budget" | "end" | "person" | "signal" | "timer") | null;
            data: unknown;
        };
        SleepRequest: {
            key: string;
            type: "predictive" | "consequential" | "peer_requested";
            reason: string;
            resume_condition: string;
            max_seconds: number;
            safety_contact: string;
            signal?: string | null;
            heartbeat_seconds?: number | null;
            notes?: unknown | null;
            obligations?: components["schemas"]["ObligationRequest"][];
        };
        SleepVerdict: {
            verdict: "awake" | "dormant" | "ended" | "escalated" | "paused";
            seq: number;
            budget: components["schemas"]["Balance"];
            wake_by?: string;
            woken_by?: ("budget" | "end" | "person" | "signal" | "timer") | null;
            notes?: unknown;
            obligations?: components["schemas"]["Obligation"][];
            data?: unknown;
        };
        Span: {
            argument: string;
            start: number;
            end: number;
        };
        Step: {
            key: string;
            seq: number;
            state: "denied" | "done" | "failed" | "in_flight" | "ready" | "unknown" | "waiting";
            tool: string | null;
            args: Record<string, unknown> | null;
            proposed_args: Record<string, unknown> | null;
            question: components["schemas"]["Question"] | null;
            attempt: string | null;
            attempts: components["schemas"]["Attempt"][];
            approval: string | null;
            grants: string[];
            policy_versions: {
                [key: string]: number;
            };
            would: ("allow" | "ask" | "deny") | null;
            instruction: string | null;
            denial: components["schemas"]["Denial"] | null;
            result: unknown;
            error: unknown;
            undo: components["schemas"]["Call"] | null;
            undone: boolean;
        };
        StepRequest: {
            key: string;
            attempt: string;
            tool?: string;
            args?: {
                [key: string]: unknown;
            };
            question?: components["schemas"]["QuestionRequest"];
            reason?: string | null;
            directory?: string | null;
            links?: {
                [key: string]: string;
            };
            untracked?: {
                [key: string]: boolean;
            };
            ask?: boolean;
            retry_safe?: boolean;
            once?: "agent" | null;
            lease_seconds?: number;
            retry?: string | null;
            prompt?: string;
            defaulted?: string[];
            earlier_keys?: string[];
            trace?: string;
            seen?: string[];
            release?: number;
        };
        Token: {
            id: string;
            agent: string | null;
            person: string | null;
            scope: "full" | "gateway" | "read" | "signal";
            acts_for: string | null;
            expires_at: string | null;
            mode: ("enforce" | "observe") | null;
        };
        Total: {
            sum?: string | null;
            by?: string | null;
            per: number;
            over: string;
            calendar?: ("day" | "month" | "week") | null;
            zone?: string;
            each_person?: boolean;
            shared?: string | null;
        };
        UndoRequest: {
            tool: string;
            args?: {
                [key: string]: unknown;
            };
        };
        Verdict: {
            verdict: "busy" | "denied" | "done" | "dormant" | "ended" | "failed" | "go" | "paused" | "recheck" | "unknown" | "wait";
            seq: number;
            attempt: string | null;
            args?: Record<string, unknown> | null;
            lease_seconds?: number;
            idempotency_key?: string;
            instruction?: string | null;
            result?: unknown;
            error?: unknown;
            undone?: boolean;
            by?: "person" | "policy" | "system";
            reason?: string;
            approval?: string;
            rules?: string[];
            matches?: components["schemas"]["Match"][];
            credentials?: string[];
            edits?: components["schemas"]["Edit"][];
            policy_versions?: {
                [key: string]: number;
            };
            first_run?: string;
            erased?: boolean;
            seen?: string;
            mode?: "enforce" | "observe";
            grant?: string;
            in_doubt_since?: string;
        };
        Vote: {
            person: string;
            at: string;
            reason: string;
            grant?: string | null;
            confirms?: boolean;
            totals?: {
                [key: string]: string;
            };
            proof?: ("passkey" | "totp") | null;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
