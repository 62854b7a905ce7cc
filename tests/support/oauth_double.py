"""An OAuth 2 token endpoint. Each refresh token is good for one use, as with the strictest providers."""

import uuid

from tests.support.openapi_double import OpenApiDouble, Reply, serves

TOKEN = "POST /token"
CLIENT_SECRET, FIRST_REFRESH_TOKEN = "not-a-client-secret", "refresh-from-signing-in"


class OAuthDouble(OpenApiDouble):
    def __init__(self):
        super().__init__()
        self.lifetime, self.rotates = 3_600, True
        self.refresh_token, self.valid, self.secrets = (
            FIRST_REFRESH_TOKEN,
            set(),
            [CLIENT_SECRET, FIRST_REFRESH_TOKEN],
        )
        self.next_tokens = []
        """Access tokens to issue before random ones."""
        self.as_app = {"token_url": f"{self.url}/token", "client_id": "app", "client_secret": CLIENT_SECRET}
        self.as_person = self.as_app | {"refresh_token": FIRST_REFRESH_TOKEN}

    @serves(TOKEN)
    def token(self, request):
        form, issued = request.body, {"token_type": "Bearer", "expires_in": self.lifetime}
        is_person = form["grant_type"] == "refresh_token"
        if (form["client_id"], form.get("client_secret", is_person and CLIENT_SECRET)) != (
            "app",
            CLIENT_SECRET,
        ):
            return Reply(
                401, {"error": "invalid_client", "error_description": f"Bad: {form.get('client_secret')}"}
            )
        if is_person and form["refresh_token"] != self.refresh_token:
            return Reply(
                400, {"error": "invalid_grant", "error_description": f"Bad: {form['refresh_token']}"}
            )
        if is_person and self.rotates:
            self.refresh_token = issued["refresh_token"] = f"refresh-{uuid.uuid4()}"
        issued["access_token"] = self.next_tokens.pop(0) if self.next_tokens else f"access-{uuid.uuid4()}"
        self.valid.add(issued["access_token"])
        self.secrets += [issued["access_token"], self.refresh_token]
        return issued
