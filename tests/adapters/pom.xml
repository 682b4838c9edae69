<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- Builds the JUnit adapter and its suite in one run of Maven. -->
  <groupId>queryaudit.tests</groupId>
  <artifactId>all</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <modules>
    <module>../../adapters/junit</module>
    <module>junit</module>
  </modules>

  <properties>
    <maven.install.skip>true</maven.install.skip>
  </properties>
</project>
