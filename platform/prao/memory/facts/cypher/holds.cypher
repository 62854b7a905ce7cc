// A fragment: whether `fact` had been asserted, and not yet replaced, at $horizon.
fact.position < $horizon AND NOT EXISTS {
  MATCH ()-[later:FACT]->() USING INDEX later:FACT(replaces, position)
  WHERE later.replaces IN [fact.claim, fact.slot]
    AND later.position > fact.position AND later.position < $horizon
}
