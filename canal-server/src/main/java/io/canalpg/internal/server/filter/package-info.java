/** Internal: Canal's table and column filters. */
@NullMarked
package io.canalpg.internal.server.filter;

import org.jspecify.annotations.NullMarked;
