require("./timed.js")(require("@jest/globals"));
