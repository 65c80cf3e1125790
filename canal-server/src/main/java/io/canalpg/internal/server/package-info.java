/** Internal: the daemon. */
@NullMarked
package io.canalpg.internal.server;

import org.jspecify.annotations.NullMarked;
