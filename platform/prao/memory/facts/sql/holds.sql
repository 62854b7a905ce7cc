-- A fragment: whether `fact` had been asserted, and not yet replaced, at :horizon.
fact.position < :horizon AND NOT EXISTS (
    SELECT 1 FROM facts AS later
    WHERE later.replaces IN (fact.claim, fact.slot)
      AND later.position > fact.position AND later.position < :horizon
)
