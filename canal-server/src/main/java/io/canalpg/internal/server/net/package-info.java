/** Internal: Canal's TCP protocol, on Netty. Nothing here may block. */
@NullMarked
package io.canalpg.internal.server.net;

import org.jspecify.annotations.NullMarked;
