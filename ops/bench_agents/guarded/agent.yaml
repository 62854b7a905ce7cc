name: guarded
description: The same job with every rule on.
extends: plain
settings: {key: {env: PRAO_REDIS_URL}}
done_when: steps.notify.ok
tools:
  - name: charge
    needs_approval: args.cents > 5000
    deny_when: args.cents > 100000
    quota: {sum: args.cents, max: 5000, per: 30d, by: args.order}
  - name: notify
    needs_approval: args.order == ''
    deny_when: args.order == 'none'
    quota: {max: 1, per: 1d, by: args.order}
