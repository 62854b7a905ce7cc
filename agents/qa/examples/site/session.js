function signIn(email) {
  sessionStorage.customer = email;
  location = "account.html";
}

function skipIfSignedIn() {
  if (sessionStorage.customer) location = "account.html";
}

function requireSignedIn() {
  if (!sessionStorage.user) location = "login.html";
}
