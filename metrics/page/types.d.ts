// The JSON routes' answers, as far as the page reads them. A null figure is unknown.

interface Receipt {
  id: number;
  at: string;
  session: string;
  model?: string;
  mode: string;
  simulated?: boolean;
  outcome: string;
  http_status: number;
  context_window?: number;
  breakdown: Record<string, number>;
  breakdown_estimated?: boolean;
  total_tokens: number | null;
  tokens_reused: number | null;
  tokens_prefilled: number | null;
  tokens_generated: number | null;
  tokens_primed: number;
  tokens_background: number;
  prompt_eval_ms: number | null;
  timing: {
    overhead_ms: number;
    counting_ms: number;
    queued_ms: number;
    priming_ms: number;
    first_token_ms: number | null;
  };
  cache_status: string;
  miss?: { cause: string; detail: string; remedy: string; tokens_read_again: number };
  cut?: {
    method: string;
    reason: string;
    in_pause?: boolean;
    messages_evicted: number;
    tokens_reclaimed: number;
    digest_tokens: number;
    digests_merged?: boolean;
    results_clipped?: number;
    pasted_dropped?: number;
    typed_dropped?: number;
  };
  recall?: { passages: number; anchors: number; tokens: number };
  shadow?: { estimated_tokens_prefilled: number; estimated_tokens_saved: number; would_cut?: boolean };
  window_stopped?: boolean;
  faults?: { part: string; detail: string }[];
}

interface Receipts {
  receipts: Receipt[];
  totals: {
    turns: number;
    turns_unknown: number;
    cuts: number;
    tokens_prefilled: number;
    tokens_primed: number;
    tokens_background: number;
    turns_observed: number;
    estimated_tokens_saved: number;
    overhead_ms: number;
    simulated?: boolean;
  };
  reuse_share: number | null;
  more: boolean;
}

interface Session {
  session: string;
  project: string;
  turns: number;
  last: string;
  query: string;
}

interface Message {
  role: string;
  sent: string;
  evicted?: boolean;
  clipped?: string;
  added?: { kind: string; text: string }[];
}
