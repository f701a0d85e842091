"""Images at a size that every provider takes."""

import base64
import io
import warnings
from functools import lru_cache

from jupyter_agent.core.messages import Image

# Anthropic's limit in a request of over 20 images. It always applies, so no message changes.
LONGEST_SIDE = 2000


@lru_cache(maxsize=128)  # each round sends the whole history
def fitted(image: Image) -> Image | None:
    """The image, scaled down if need be. None if it is too large even for that."""
    try:
        from PIL import Image as pillow
    except ImportError:  # it comes with matplotlib
        return image
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = pillow.open(io.BytesIO(base64.b64decode(image.data)))
            if max(picture.size) <= LONGEST_SIDE:
                return image
            picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            picture.save(saved := io.BytesIO(), picture.format)
    except pillow.DecompressionBombError:
        return None
    except (OSError, ValueError):  # the provider may read what Pillow cannot
        return image
    return Image(image.media_type, base64.b64encode(saved.getvalue()).decode())
