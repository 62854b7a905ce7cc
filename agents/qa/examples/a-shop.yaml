# An invented shop, served on loopback for the while, and the change that broke two things in it.
files:
  - session-and-prices.patch
  - site/index.html
  - site/login.html
  - site/account.html
  - site/session.js
  - site/products.json
  - site/style.css
data:
  procedures:
    sign in:
      triggers: ["*login*", "*session*"]
      steps:
        - open: /login.html
        - {fill: Email, text: ann@example.com}
        - click: Sign in
        - see: Your orders
    price list:
      triggers: ["*products*"]
      steps:
        - request: GET /products.json
          schema: {type: array, items: {required: [name, cents], properties: {cents: {type: integer}}}}
    front page:
      triggers: ["*.css", "*products*"]
      steps:
        - open: /
        - see: Kettle
        - looks_like: front page
    help pages:
      triggers: ["help/*"]
      steps:
        - open: /help.html
