/**
 * The examples as commands. The examples themselves are in {@code src/main/examples}. They have no
 * package there, so that each runs wherever it is copied to, and the build compiles them into this.
 */
package io.rdmaasync.tools.examples;
