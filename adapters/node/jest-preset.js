module.exports = {
  globalSetup: require.resolve("./jest/start.js"),
  globalTeardown: require.resolve("./jest/finish.js"),
  testEnvironment: require.resolve("./jest/environment.js"),
  setupFiles: [require.resolve("./jest/drivers.js")],
};
