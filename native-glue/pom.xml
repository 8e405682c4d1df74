<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.rdmaasync</groupId>
    <artifactId>rdma-async-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>native-glue</artifactId>
  <name>rdma-async native glue</name>
  <description>Foreign-function bindings to libibverbs, librdmacm and libc. Internal to rdma-async.</description>
</project>
