name: research
description: Splits a question among child runs, searches and reads, and writes an answer with checked citations.

settings:
  documents: null             # a folder, or a list of them; no file outside is read
  searxng_url: null
  brave_key: {env: BRAVE_API_KEY}
  never_cite: []              # domains, addresses and documents' names
  most_questions: 5           # a child run each
  sources_per_question: 4
  allow_private: false        # or the private hosts whose pages may be read

input_schema:
  type: object
  properties:
    questions: {type: array, items: {type: string, minLength: 2}, description: Your own split of the question.}
    search_for: {type: string, description: "Makes this a child run, which searches for these words."}
    excerpts: {type: object, additionalProperties: {type: string}, description: For a child run.}

tools:
  - plan_research
  - search_sources
  # Otherwise a page could have the model put what it has read into an address.
  - name: read_source
    deny_when: >-
      args.source.matches('(?i)^https?:')
      && !calls.exists(c, c.tool == 'search_sources' && c.ok && args.source in c.result.sources)
  - check_citations
  - gather_findings
  - write_cited_answer

playbook: {function: "playbook:handle", on_divergence: fail}

# A child's findings are those that code has checked, and each of the parent's citations is a child's finding.
done_when: >-
  has(signal.data.search_for)
  ? calls.exists(c, c.tool == 'check_citations' && c.ok && c.result.findings == output.findings)
  : calls.exists(c, c.tool == 'gather_findings' && c.ok && output.citations.all(cited,
  c.result.findings.exists(f, f.source == cited.source && f.quote == cited.quote)))

limits: {model_calls: 60, tokens: 700000, time: 30m}
triggers:
  - event: research.requested
