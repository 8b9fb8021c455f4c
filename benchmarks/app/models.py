from django.db import models


class Page(models.Model):
    name = models.CharField(max_length=50, unique=True)
    body = models.TextField()

    def __str__(self) -> str:
        return self.name
