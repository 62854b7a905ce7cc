name: retail-desk
description: The shop of tau2-bench's retail tasks. The benchmark extends it with the data set's policy.
conversation: true
memory: false

settings:
  db: null       # the data set's db.json, which is only read
  chats: null    # a folder that keeps each conversation's changes to it

tools:
  - find_user_id_by_email
  - find_user_id_by_name_zip
  - get_user_details
  - get_order_details
  - list_all_product_types
  - get_product_details
  - get_item_details
  - modify_user_address
  - modify_pending_order_address
  # The policy asks for the customer's yes, and for nobody else's. Each tool checks the rest of it.
  - {name: modify_pending_order_payment, needs_approval: false}
  - {name: modify_pending_order_items, needs_approval: false}
  - {name: cancel_pending_order, needs_approval: false}
  - {name: return_delivered_order_items, needs_approval: false}
  - {name: exchange_delivered_order_items, needs_approval: false}
  - {name: transfer_to_human_agents, needs_approval: false}
