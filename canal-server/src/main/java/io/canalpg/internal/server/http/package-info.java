/** The HTTP port: metrics, health, the console, and the API that the commands use. */
@NullMarked
package io.canalpg.internal.server.http;

import org.jspecify.annotations.NullMarked;
