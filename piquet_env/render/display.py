"""`render` for every API: text, a picture, or a window."""

import importlib.util
import os
import sys
import warnings
from typing import Any

import numpy as np

from piquet_env.config import Config
from piquet_env.state import State

FRAMES_A_SECOND = 2


def _has_window() -> bool:
    screen = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))
    return (screen or sys.platform in ("win32", "darwin")) and importlib.util.find_spec("pygame") is not None


class Display:
    """`"human"` opens a window where there is a screen and the `window` extra, and otherwise prints the text."""

    def __init__(self, config: Config):
        self.config = config
        self._clock: Any = None
        self._dismissed = False

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_clock": None}

    def render(self, game: State) -> Any:
        return self.render_games(game.games)

    def render_games(self, games: np.ndarray, own_side: int | None = None) -> Any:
        """For the one game in `games`. `own_side` is the player that `render_side="turn"` stays with."""
        # Imported here, to keep Pillow out of the start-up of those who never draw.
        from piquet_env.render.ansi import table_text
        from piquet_env.render.picture import picture
        from piquet_env.render.scene import scene_of

        mode, side = self.config.render_mode, self.config.render_side
        if mode is None:
            warnings.warn("render() needs render_mode to be 'ansi', 'human' or 'rgb_array'", stacklevel=3)
            return None
        scene = scene_of(games, self.config, own_side if side == "turn" and own_side is not None else side)
        if mode == "rgb_array":
            return np.array(picture(scene))
        if mode == "ansi":
            return table_text(scene)
        if self._dismissed or not _has_window() or not self._show(picture(scene)):
            print(table_text(scene), end="\n\n")
        return None

    def _show(self, image: Any) -> bool:
        import pygame

        try:
            if self._clock is None or pygame.display.get_surface() is None:
                pygame.display.init()
                pygame.display.set_caption("Piquet")
                pygame.display.set_mode(image.size)
                self._clock = pygame.time.Clock()
        except pygame.error:
            self._dismissed = True
            return False
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            self._dismissed = True
            return False
        surface: Any = pygame.display.get_surface()
        surface.blit(pygame.image.frombuffer(image.tobytes(), image.size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(0 if pygame.display.get_driver() == "dummy" else FRAMES_A_SECOND)
        return True

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None
