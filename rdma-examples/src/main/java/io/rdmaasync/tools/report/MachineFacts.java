package io.rdmaasync.tools.report;

import java.util.function.Supplier;

/**
 * What results say of the machine that they were made on.
 *
 * @param host its name
 * @param details its processor, memory and so on, by names meant for people. Only the HTML page
 *     needs them, and they take a while to gather.
 */
public record MachineFacts(String host, Supplier<Fields> details) {}
