/** Internal: decoded events placed, cut into entries and written as protobuf, once. */
@NullMarked
package io.canalpg.internal.pg.encode;

import org.jspecify.annotations.NullMarked;
