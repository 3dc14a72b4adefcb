"""Library messages whose Chinese translation is missing or poor. Listing them keeps them in the project's catalog."""

from django.utils.translation import gettext_noop

# django-unfold
gettext_noop("After you've created a user, you’ll be able to edit more user options.")
gettext_noop("All applications")
gettext_noop("Apply Filters")
gettext_noop("Cancel")
gettext_noop("Choose file to upload")
gettext_noop("Click to cancel")
gettext_noop("Click to download")
gettext_noop("Dark")
gettext_noop("Expand row")
gettext_noop("False")
gettext_noop("Filters")
gettext_noop("General")
gettext_noop("Go back")
gettext_noop("Light")
gettext_noop("More actions")
gettext_noop("No data")
gettext_noop("No results found")
gettext_noop("Reset filters")
gettext_noop("Return to site")
gettext_noop("Run")
gettext_noop("Run the selected action")
gettext_noop("Search apps and models...")
gettext_noop("Select action")
gettext_noop("Select action to run")
gettext_noop("Select all rows")
gettext_noop("Select record")
gettext_noop("Select value")
gettext_noop("Submit")
gettext_noop("System")
gettext_noop("This item will be deleted.")
gettext_noop("Toggle password visibility")
gettext_noop("True")
gettext_noop("Type to search")
gettext_noop("You have been successfully logged out from the administration")

# Django
gettext_noop(" By %(filter_title)s ")
gettext_noop("- Select an option -")
gettext_noop("Add %s")
gettext_noop("Add another %(model)s")
gettext_noop(
    'Are you sure you want to delete the %(object_name)s "%(escaped_object)s"? '
    "All of the following related items will be deleted:"
)
gettext_noop("Change %s")
gettext_noop("Delete selected %(verbose_name_plural)s")
gettext_noop("Save and add another")
gettext_noop("Select %s to change")
gettext_noop("Select %s to view")
gettext_noop("The {name} “{obj}” was added successfully.")
gettext_noop("The {name} “{obj}” was changed successfully.")
gettext_noop("View %s")
gettext_noop("%(model)s instance with %(field)s %(value)r is not a valid choice.")

# djangorestframework
gettext_noop("Null characters are not allowed.")
