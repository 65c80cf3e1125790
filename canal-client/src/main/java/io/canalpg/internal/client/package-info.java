/** Internal: the client's side of the wire. */
@NullMarked
package io.canalpg.internal.client;

import org.jspecify.annotations.NullMarked;
