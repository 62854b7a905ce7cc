-- Takes one row. Changes nothing if its key is there already.
INSERT INTO facts VALUES (
    NULL, :key, :scope, :run, :head, :tail, :slot, :claim, :replaces, :position,
    :id, :space, :subject, :entity, :predicate, :value, :confidence, :at, :exclusive, :run_id, :source, :untrusted
) ON CONFLICT (key) DO NOTHING
